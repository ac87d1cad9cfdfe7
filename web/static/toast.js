// Temporary messages at the bottom of the page.
import { createElement } from "./dom.js";

const durationMsByVariant = { success: 3000, error: 8000 };
const container = document.body.appendChild(createElement("div.toasts", { role: "status" }));

// Replaces the current toast. variant is "success" or "error".
export function showToast(text, variant = "success") {
  const toast = createElement("p", { "data-variant": variant }, text);
  container.replaceChildren(toast);
  setTimeout(() => toast.remove(), durationMsByVariant[variant]);
}
