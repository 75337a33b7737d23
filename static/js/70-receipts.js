// Prints a receipt, and keeps its state current while the erased text is being cleared from the disk.
(() => {
  document.addEventListener("click", ({ target }) => target.closest("[data-print]") && print());

  async function refresh() {
    const state = document.querySelector("[data-refresh]");
    const reply = state && (await fetch(location.href).catch(() => null));
    if (!reply?.ok) return;
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById(state.id);
    if (fresh?.hasAttribute("data-refresh")) setTimeout(refresh, 2000);
    else if (fresh) state.replaceWith(fresh);
  }
  document.addEventListener("DOMContentLoaded", () => setTimeout(refresh, 1000));
})();
