// Refreshes a [data-poll] element until it holds [data-poll-done], and then with [data-poll-reload] the page.
// Not with htmx, which would follow a redirect to the sign-in page, and take a secret that is shown only once off the screen.
(() => {
  const PAUSE_MS = 2000;
  const watched = new WeakSet();

  async function poll(node) {
    let shown;
    while (node.isConnected && !node.querySelector("[data-poll-done]")) {
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      if (document.hidden) continue;
      const html = await fetch(node.dataset.poll, { redirect: "manual" })
        .then((reply) => (reply.ok ? reply.text() : null))
        .catch(() => null);
      // A screen reader speaks at every change.
      if (html === shown) continue;
      shown = html;
      if (html === null) node.textContent = node.dataset.pollFailed;
      else node.innerHTML = html;
    }
    if (node.isConnected && node.querySelector("[data-poll-reload]")) location.reload();
  }

  function start() {
    const node = document.querySelector("[data-poll]");
    if (!node || watched.has(node)) return;
    watched.add(node);
    poll(node);
  }
  document.addEventListener("DOMContentLoaded", start);
  document.addEventListener("htmx:afterSettle", start);
})();
