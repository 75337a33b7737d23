// A customer's card: flipping a line asks the server what the card would then do.
(() => {
  const cardForm = () => document.getElementById("card-form");
  const radiosOf = (line) => [...line.querySelectorAll("[type=radio]:enabled")];
  // Flips that were made while a preview was on its way, which its reply would wipe out.
  const unsent = new Map();

  document.addEventListener("change", ({ target }) => {
    if (!target.form || target.form !== cardForm()) return;
    if (document.querySelector(".htmx-request")) unsent.set(target.name, target.id);
    else target.form.requestSubmit();
  });

  document.addEventListener("htmx:afterSettle", ({ target }) => {
    if (target.id !== "app") return;
    const radios = [...unsent.values()].map((id) => document.getElementById(id)).filter((radio) => radio && !radio.checked);
    unsent.clear();
    for (const radio of radios) radio.checked = true;
    if (radios.length) cardForm().requestSubmit();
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
    if (event.target.closest?.("dialog, [type=search]") || localStorage.getItem("memadmin.keys") === "off") return;
    const action = actionFor(event.key, [...cardForm().querySelectorAll("[data-line]")]);
    if (!action) return;
    event.preventDefault();
    action();
  });
})();
