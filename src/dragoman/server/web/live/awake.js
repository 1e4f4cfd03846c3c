// Keeps the screen on, where the browser allows it, until the function that it gives is called. A phone that
// locks loses its microphone.
export function stayAwake() {
  let lock = null;
  // The browser takes the lock from a hidden tab.
  const ask = () => document.hidden || (lock = navigator.wakeLock?.request("screen").catch(() => null));
  document.addEventListener("visibilitychange", ask);
  ask();
  return () => {
    document.removeEventListener("visibilitychange", ask);
    lock?.then((held) => held?.release());
  };
}
