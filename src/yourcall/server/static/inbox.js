// The inbox's keys, and live updates that move no row while the person is pointing at one.
import { isShortcut } from "./enhancements.js";
import { mergers, refresh } from "./live.js";

const AFTER_TOUCH = 3000;
const chooser = document.getElementById("chooser");
const news = document.getElementById("news");
let touchedAt = -Infinity;
let wantsOrder = false;
let isHeld = false;

// Rows keep their places: an ended one is dimmed, and new ones join at the end until the list is let go.
mergers.set("requests", (part, fresh) => {
  const list = part.querySelector("ul");
  const isPointedAt = matchMedia("(hover: hover)").matches && list?.matches(":hover");
  isHeld = Boolean(list) && !wantsOrder && (isPointedAt || performance.now() - touchedAt < AFTER_TOUCH);
  if (!isHeld) {
    wantsOrder = false;
    news.hidden = true;
    return false;
  }
  const freshRows = new Map([...fresh.querySelectorAll("li")].map((row) => [row.id, row]));
  for (const row of list.children) {
    row.classList.toggle("gone", !freshRows.has(row.id));
    for (const tick of row.querySelectorAll("input")) tick.disabled = !freshRows.has(row.id);
    freshRows.delete(row.id);
  }
  if (freshRows.size) news.hidden = false;
  if (list.children.length < 200) list.append(...freshRows.values());
  return true;
});

function letGo() {
  if (isHeld) refresh();
}

chooser.addEventListener("mouseleave", letGo);
chooser.addEventListener("touchstart", () => {
  touchedAt = performance.now();
  setTimeout(letGo, AFTER_TOUCH + 50);
}, { passive: true });
news.onclick = () => {
  wantsOrder = true;
  refresh();
};

document.addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  const rows = [...chooser.querySelectorAll("li")];
  const at = rows.indexOf(document.activeElement.closest("li"));
  const step = { j: 1, k: -1 }[event.key];
  if (step) rows[Math.max(0, Math.min(rows.length - 1, at + step))]?.querySelector("a").focus();
  if (event.key === "x") rows[at]?.querySelector("input")?.click();
  if (event.key === "e" && chooser.querySelector("input:checked")) chooser.requestSubmit();
});

const tickAll = document.getElementById("tick-all");
tickAll.hidden = false;
tickAll.onclick = () => {
  for (const tick of [...chooser.querySelectorAll("li input:enabled")].slice(0, 50)) tick.checked = true;
};
