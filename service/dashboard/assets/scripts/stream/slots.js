// Windows overlap, but on the chart each has a slot of its own: the last hop before its end.
// In a wide view the server merges neighbouring windows, and a slot then stands for several.

/** Turn the server's columns into one object a slot. */
export function toSlots(timeline, { window, hop }) {
  const sensors = Object.entries(timeline.sensors);
  return timeline.end.map((end, index) => {
    const from = timeline.start[index] + window - hop;
    const present = sensors.filter(([, { low }]) => low[index] !== null);
    return {
      from,
      end,
      start: timeline.start[index],
      followsOn: index > 0 && from - timeline.end[index - 1] < hop / 2,
      count: timeline.count[index],
      shownEnd: timeline.shown_end[index],
      label: timeline.label[index],
      status: timeline.status[index],
      anomaly: timeline.anomaly[index],
      bands: new Map(present.map(([name, { low, high }]) => [name, { low: low[index], high: high[index] }])),
    };
  });
}

/** Unbroken runs of slots with the same value. Slots whose value is undefined belong to none. */
export function runs(slots, valueOf) {
  const found = [];
  let run = null;
  for (const slot of slots) {
    const value = valueOf(slot);
    if (!run || run.value !== value || !slot.followsOn) {
      run = { value, from: slot.from, slots: [] };
      if (value !== undefined) found.push(run);
    }
    run.to = slot.end;
    run.slots.push(slot);
  }
  return found;
}
