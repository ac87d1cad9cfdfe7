// One side's remaining time, which counts down between the board's updates.
import { createElement } from "./dom.js";

const refreshIntervalMs = 200;

export function getRemainingMs(clock, side) {
  const delayMs = 1000 * (clock.control?.delay_seconds ?? 0);
  const chargedMs = clock.running === side ? Math.max(Date.now() - clock.localTimeMs - delayMs, 0) : 0;
  return clock[`${side}_ms`] - chargedMs;
}

export function formatRemainingTime(milliseconds) {
  const totalSeconds = Math.max(Math.ceil(milliseconds / 1000), 0);
  const [hours, minutes, seconds] = [totalSeconds / 3600, (totalSeconds / 60) % 60, totalSeconds % 60].map(Math.floor);
  const pad = (value) => String(value).padStart(2, "0");
  return hours ? `${hours}:${pad(minutes)}:${pad(seconds)}` : `${minutes}:${pad(seconds)}`;
}

// side is "white" or "black". render takes a summary's clock, which may be undefined.
export function createClock(side) {
  const element = createElement("span.clock", { hidden: true });
  let timer;
  return {
    element,
    render(clock) {
      clearInterval(timer);
      element.hidden = !clock;
      if (!clock) return;
      const isRunning = clock.running === side;
      const refresh = () => {
        element.textContent = formatRemainingTime(getRemainingMs(clock, side));
      };
      element.classList.toggle("running", isRunning);
      refresh();
      // The timer of a board that has left the page must not run for ever.
      const handleTick = () => (element.isConnected ? refresh() : clearInterval(timer));
      if (isRunning) timer = setInterval(handleTick, refreshIntervalMs);
    },
  };
}
