// Choosing what to erase: ticks that outlive the page in the portal, and a count that follows the ticks.
(() => {
  const KEY = "memadmin.ticks";
  // Long enough to get a new link after a visit has ended.
  const KEPT_MS = 2 * 60 * 60 * 1000;

  // Only ids are stored.
  function load(owner) {
    const kept = JSON.parse(localStorage.getItem(KEY));
    return new Set(kept?.owner === owner && Date.now() - kept.at < KEPT_MS ? kept.ids : []);
  }
  const save = (owner, ids) => localStorage.setItem(KEY, JSON.stringify({ owner, ids: [...ids], at: Date.now() }));

  function drawTicks() {
    const form = document.getElementById("chosen");
    const bar = document.querySelector(".portal-chosen");
    if (!form || !bar) return;
    const elsewhere = load(form.dataset.ticksOf);
    for (const box of document.querySelectorAll("[form=chosen][name=id]")) box.checked = elsewhere.delete(box.value);
    for (const old of form.querySelectorAll("[name=id]")) old.remove();
    for (const value of elsewhere) form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "id", value }));
    const note = document.getElementById("ticked-elsewhere");
    note.hidden = !elsewhere.size;
    note.querySelector("strong").textContent = elsewhere.size;
    bar.hidden = !elsewhere.size && !("hasBoxes" in bar.dataset);
  }

  let latest = 0;
  async function recount(form) {
    const body = new URLSearchParams(new FormData(form));
    body.set("recount", "");
    const mine = ++latest;
    const counts = document.getElementById("erasure-counts");
    counts.ariaBusy = "true";
    const reply = await fetch(form.action, { method: "POST", body }).catch(() => null);
    const page = reply?.ok && new DOMParser().parseFromString(await reply.text(), "text/html");
    if (mine !== latest) return;
    const fresh = page && page.getElementById(counts.id);
    // A count that could not be updated would be wrong, so the button that asks again takes its place.
    counts.replaceChildren(...(fresh ? fresh.childNodes : []));
    counts.ariaBusy = "false";
    form.querySelector("[name=recount]").classList.toggle("without-js", Boolean(fresh));
  }

  document.addEventListener("DOMContentLoaded", drawTicks);
  document.addEventListener("change", ({ target }) => {
    const { form } = target;
    if (target.matches("[form=chosen][name=id]")) {
      const ids = load(form.dataset.ticksOf);
      ids[target.checked ? "add" : "delete"](target.value);
      save(form.dataset.ticksOf, ids);
    } else if (form?.matches("[data-erasure]")) {
      for (const box of target.name === "everywhere" ? form.querySelectorAll("[name=also]:not([data-paraphrase])") : []) {
        if (target.checked) box.dataset.was = box.checked;
        Object.assign(box, { checked: target.checked || box.dataset.was === "true", disabled: target.checked });
      }
      recount(form);
    }
  });

  document.addEventListener("click", ({ target }) => target.closest("a[data-clear-ticks]") && localStorage.removeItem(KEY));
  document.addEventListener("submit", ({ target: form }) => {
    if (form.matches("[data-clear-ticks]")) localStorage.removeItem(KEY);
    if (!form.matches("[data-erasure][data-ticks-of]")) return;
    const ids = load(form.dataset.ticksOf);
    for (const id of new FormData(form).getAll("id")) ids.delete(id);
    save(form.dataset.ticksOf, ids);
  });
})();
