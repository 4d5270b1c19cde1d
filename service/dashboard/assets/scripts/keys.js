// A key presses the button that names it in `aria-keyshortcuts`: the focused item's, or else the page's own.

const ITEM = "[data-item]";
const STEPS = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, select, dialog")) return;
  const item = target.closest(ITEM);
  if (Object.hasOwn(STEPS, key) && (item || key.length === 1)) {
    const items = [...document.querySelectorAll(ITEM)];
    items[item ? items.indexOf(item) + STEPS[key] : 0]?.focus();
  } else {
    const selector = `[aria-keyshortcuts="${CSS.escape(key)}"]:not(:disabled)`;
    const control = item?.querySelector(selector) ?? document.querySelector(`${selector}:not(${ITEM} *)`);
    if (!control) return;
    if (!event.repeat) control.click();
  }
  event.preventDefault();
});
