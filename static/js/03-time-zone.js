// Tells the server the browser's time zone, in which it shows times and reads dates.
(() => {
  const COOKIE = "memadmin_zone";
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
  const stored = () => document.cookie.match(new RegExp(`(?:^|; )${COOKIE}=([^;]*)`))?.[1] ?? "UTC";
  if (stored() === zone) return;
  document.cookie = `${COOKIE}=${zone}; path=/; max-age=31536000; samesite=lax`;
  // This page was drawn in another zone. Only one that a reload would repeat in full is marked.
  document.addEventListener("DOMContentLoaded", () => {
    if (stored() === zone && document.querySelector("[data-reloadable]")) location.reload();
  });
})();
