// What happens around an htmx request: where the reply goes, where focus goes, and what a failure looks like.
(() => {
  document.documentElement.classList.add("js");
  const byId = (id) => document.getElementById(id);
  const FOCUSABLE = "a[href], button:not([disabled]), input:not([type=hidden]), select, textarea, summary";
  let before = null;

  function announce() {
    const words = [...document.querySelectorAll(".notice-text")].map((node) => node.textContent).join(" ");
    byId("live").textContent = "";
    // A live region speaks only when it changes, and two replies can have the same words.
    if (words) setTimeout(() => (byId("live").textContent = words), 50);
  }

  function showFailure(kind) {
    byId("failure-text").textContent = byId("failure").dataset[kind];
    byId("failure").hidden = false;
  }

  function focus(node, options) {
    if (!node.matches(FOCUSABLE) && !node.hasAttribute("tabindex")) node.tabIndex = -1;
    node.focus(options);
  }

  function moveFocus({ id, item, path, verb }) {
    const wanted = document.querySelector("[aria-invalid=true]") ?? document.querySelector("[data-autofocus]");
    if (verb === "get" && id && byId(id)) return focus(byId(id), { preventScroll: true });
    if (wanted) return focus(wanted);
    const items = document.querySelectorAll("[data-item]");
    if (path === location.pathname) {
      if (id && byId(id)) return focus(byId(id), { preventScroll: true });
      if (item >= 0 && items.length) return focus(items[Math.min(item, items.length - 1)]);
      if (verb === "get" && document.querySelector(".table-frame")) window.scrollTo(0, 0);
    } else {
      window.scrollTo(0, 0);
    }
    focus(document.querySelector("h1") ?? byId("main"), { preventScroll: true });
  }

  document.addEventListener("htmx:beforeRequest", ({ detail }) => {
    byId("failure").hidden = true;
    before = {
      id: document.activeElement?.id,
      item: [...document.querySelectorAll("[data-item]")].indexOf(detail.elt.closest("[data-item]") ?? document.activeElement?.closest("[data-item]")),
      path: location.pathname,
      verb: detail.requestConfig.verb,
    };
  });

  // A second click must not send a change twice.
  document.addEventListener("htmx:confirm", (event) => {
    const { elt, verb } = event.detail;
    if (verb === "post" && elt.classList.contains("htmx-request")) event.preventDefault();
  });

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const { xhr } = detail;
    if (xhr.getResponseHeader("HX-Retarget") === "#notices") {
      Object.assign(detail, { shouldSwap: true, isError: false });
    } else if (detail.boosted && detail.shouldSwap && !detail.serverResponse.includes('id="app"')) {
      // Not one of our pages, so a proxy has answered. Swapping it in would leave the screen blank.
      detail.shouldSwap = false;
      showFailure("server");
    } else if (detail.boosted && detail.shouldSwap) {
      Object.assign(detail, { target: byId("app"), selectOverride: "#app", swapOverride: "outerHTML show:none" });
      // What is being typed into a filter outlives the reply to what was typed before.
      const typing = document.activeElement;
      if (before && typing?.matches("[data-instant] input[type=search][id]")) before.typed = [typing.id, typing.value];
    }
  });

  // Neither a refusal nor a return to the same page deserves an entry in the history.
  document.addEventListener("htmx:beforeHistoryUpdate", ({ detail }) => {
    const here = location.pathname + location.search;
    const stayed = detail.requestConfig.verb === "post" && detail.xhr.responseURL === new URL(detail.pathInfo.finalRequestPath, location.href).href;
    if (detail.xhr.status >= 400 || stayed || detail.history.path === here) {
      Object.assign(detail.history, { type: "replace", path: here });
    }
  });

  document.addEventListener("htmx:afterSettle", ({ target }) => {
    if (target.id === "app" || target.id === "notices") announce();
    if (target.id !== "app" || !before) return;
    const [id, value] = before.typed ?? [];
    if (byId(id) && byId(id).value !== value) {
      byId(id).value = value;
      byId(id).dispatchEvent(new Event("input", { bubbles: true }));
    }
    moveFocus(before);
    before = null;
  });

  document.addEventListener("htmx:responseError", ({ detail }) => showFailure(detail.xhr.status === 403 ? "refused" : "server"));
  document.addEventListener("htmx:sendError", () => showFailure("network"));
  document.addEventListener("htmx:timeout", () => showFailure("network"));
  document.addEventListener("DOMContentLoaded", announce);

  // A page kept in the browser's memory could show text that has since been erased.
  window.addEventListener("pageshow", (event) => event.persisted && location.reload());
})();
