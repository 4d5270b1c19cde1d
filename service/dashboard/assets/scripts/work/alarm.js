// An alarm that waits for a person.

import { alarmTime, severityBadge } from "../alarms.js";
import { modelPath, send } from "../api.js";
import { healthyClass } from "../classes.js";
import { labelPath } from "../labels.js";
import { linkToRange } from "../links.js";
import { askForName, choice, workItem } from "./item.js";

export function alarmItem(alarm, model, changes, shelving) {
  const post = (verb, body) => send("POST", `${modelPath(model.name)}/alarms/${alarm.id}/${verb}`, body);
  const reopen = () => post("ack", { acknowledged: false });

  const acknowledge = () =>
    changes.make(async () => {
      await post("ack", {});
      return { done: `Acknowledged the alarm on ${alarm.stream}.`, undo: reopen };
    });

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
