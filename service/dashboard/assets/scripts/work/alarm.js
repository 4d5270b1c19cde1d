// An alarm that waits for a person.

import { alarmTime, severityBadge } from "../alarms.js";
import { modelPath, send } from "../api.js";
import { healthyClass } from "../classes.js";
import { labelPath } from "../labels.js";
import { linkToRange } from "../links.js";
import { askForName, choice, workItem } from "./item.js";

const postTo = (model, { id }, verb, body) =>
  send("POST", `${modelPath(model.name)}/alarms/${id}/${verb}`, body);

/** Work for `Changes.make`. */
export async function acknowledgeAll(model, alarms) {
  const mark = (acknowledged) =>
    Promise.all(alarms.map((alarm) => postTo(model, alarm, "ack", { acknowledged })));
  await mark(true);
  const what = alarms.length === 1 ? `the alarm on ${alarms[0].stream}` : `${alarms.length} alarms`;
  return { done: `Acknowledged ${what}.`, undo: () => mark(false) };
}

export function alarmItem(alarm, model, changes, shelving) {
  const post = (verb, body) => postTo(model, alarm, verb, body);
  const reopen = () => post("ack", { acknowledged: false });
  const acknowledge = () => changes.make(() => acknowledgeAll(model, [alarm]));

  const shelve = () =>
    changes.make(async () => {
      await post("shelve", { seconds: shelving.seconds });
      return { done: `Shelved the alarm on ${alarm.stream}.`, undo: () => post("shelve", { seconds: 0 }) };
    });

  const labelling = (label, note) => async () => {
    const { label_id: id } = await post("label", { label, note });
    const undo = () => send("DELETE", labelPath(model, { stream: alarm.stream, id })).then(reopen);
    // An alarm that came back has its earlier label changed, which deleting would not take back.
    return { done: `Labelled ${alarm.stream} “${label}”.`, undo: id !== alarm.label_id && undo };
  };
  const label = (label) => changes.make(labelling(label));

  const isNamed = alarm.kind === "state";
  const naming = [
    isNamed && choice(`Confirm ${alarm.label}`, "c", () => label(alarm.label), true),
    choice(
      isNamed ? "Correct…" : "Name it…",
      "e",
      () => askForName(alarm.stream, model, changes, labelling),
      !isNamed,
    ),
    healthyClass(model) !== undefined && choice("No fault", "n", () => label(healthyClass(model))),
  ];
  return workItem({
    key: `alarm ${alarm.id}`,
    stream: alarm.stream,
    href: linkToRange(model, alarm),
    marks: severityBadge(alarm),
    text: alarm.text,
    when: alarmTime(alarm),
    choices: [
      (isNamed || alarm.kind === "novel") && naming,
      choice("Acknowledge", "a", acknowledge),
      choice("Shelve", "s", shelve),
    ],
  });
}
