// A customer's card: flipping a line asks the server what the card would then do.
(() => {
  const cardForm = () => document.getElementById("card-form");
  const radiosOf = (line) => [...line.querySelectorAll("[type=radio]:enabled")];
  // Flips that were made while a preview was on its way, which its reply would wipe out.
  const unsent = new Map();

  document.addEventListener("change", ({ target }) => {
    if (!target.form || target.form !== cardForm()) return;
    if (document.querySelector(".htmx-request, .htmx-settling")) unsent.set(target.name, target.id);
    else target.form.requestSubmit();
  });

  // They are put back as soon as the reply is drawn, so that Apply can never leave them out.
  document.addEventListener("htmx:afterSwap", () => {
    for (const id of unsent.values()) {
      const radio = document.getElementById(id);
      if (radio) radio.checked = true;
    }
  });

  document.addEventListener("htmx:afterSettle", ({ target }) => {
    if (target.id !== "app") return;
    const differs = [...unsent.values()].some((id) => document.getElementById(id)?.defaultChecked === false);
    unsent.clear();
    if (differs) cardForm().requestSubmit();
  });

  // A key must not decide a line that is off the screen, or under the Apply bar: it shows the line instead.
  function choose(line, radio) {
    if (!radio) return;
    const text = line.querySelector(".line-text");
    const { top, bottom } = text.getBoundingClientRect();
    const bar = Math.min(cardForm().querySelector(".card-apply").getBoundingClientRect().top, window.innerHeight);
    const middle = (top + bottom) / 2;
    if (middle > 0 && middle < bar) radio.click();
    else text.scrollIntoView({ block: "center" });
  }

  function actionFor(key, lines) {
    const focused = document.activeElement.closest("[data-line]");
    if (/^[1-9]$/.test(key) && lines[key - 1]) {
      const radios = radiosOf(lines[key - 1]);
      return () => choose(lines[key - 1], radios[(radios.findIndex((radio) => radio.checked) + 1) % radios.length]);
    }
    if (key === "j" || key === "k") {
      const open = lines.filter((line) => radiosOf(line).length);
      const next = open[focused ? open.indexOf(focused) + (key === "j" ? 1 : -1) : 0];
      return () => next?.querySelector(":checked").focus();
    }
    if (key === "y" || key === "r") {
      const line = focused ?? lines.find((each) => each.querySelector("[value=later]:checked"));
      return () => choose(line, line?.querySelector(key === "y" ? ":enabled[type=radio]" : ":enabled:is([value=reject], [value=older])"));
    }
  }

  document.addEventListener("keydown", (event) => {
    if (!cardForm() || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    // Not the target's dialog: focus stays in one for a moment after it has closed.
    if (document.querySelector("dialog[open]") || event.target.matches?.("[type=search]") || localStorage.getItem("memadmin.keys") === "off") return;
    const action = actionFor(event.key, [...cardForm().querySelectorAll("[data-line]")]);
    if (!action) return;
    event.preventDefault();
    action();
  });
})();
