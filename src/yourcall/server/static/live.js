// Keeps a page up to date: on an event, fetch the page again and swap its [data-live] parts.
// A part whose data-live has a value is swapped only when that value changes, which spares a form.
// It uses a WebSocket because browsers allow only about six event streams for one host.
const main = document.querySelector("main[data-stream]");
let cursor = main?.dataset.cursor;
let refreshing = false;
let stale = false;

async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale) {
    stale = false;
    try {
      const reply = await fetch(location.href, { redirect: "manual" });
      if (reply.ok) swap(new DOMParser().parseFromString(await reply.text(), "text/html"));
    } catch {
      stale = true;
    }
    await new Promise((resolve) => setTimeout(resolve, 250));
  }
  refreshing = false;
}

function swap(page) {
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    const same = part.dataset.live ? part.dataset.live === fresh?.dataset.live : part.isEqualNode(fresh);
    if (fresh && !same) part.replaceWith(fresh);
  }
}

function listen() {
  const address = `${location.origin.replace("http", "ws")}/ws?${main.dataset.stream}&after=${cursor}`;
  const socket = new WebSocket(address);
  socket.onmessage = (message) => {
    cursor = JSON.parse(message.data).id;
    refresh();
  };
  socket.onclose = () => setTimeout(listen, 1000);
}

if (main) listen();
