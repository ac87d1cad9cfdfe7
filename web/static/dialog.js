// A modal dialog whose submit buttons send a command.
import { sendCommand } from "./api.js";
import { createButton, createElement } from "./dom.js";
import { formatSentence } from "./format.js";
import { showToast } from "./toast.js";

// Each action is { label, getCommand, successText }, and the first is the default. If the board refuses the command,
// the dialog stays open and shows the error. Returns the function that shows an error in the dialog.
export function openCommandDialog(title, content, ...actions) {
  const errorText = createElement("p.form-error", { role: "alert" });
  const submitButtons = actions.map(({ label }, index) =>
    createElement(index === 0 ? "button.primary" : "button", { value: index }, label),
  );
  const cancelButton = createButton("Cancel", () => dialog.close(), { class: "text-button" });

  function showFormError(error) {
    errorText.textContent = formatSentence(error.message);
  }

  async function handleSubmit(event) {
    event.preventDefault();
    const action = actions[event.submitter?.value ?? 0];
    for (const button of submitButtons) button.disabled = true;
    try {
      await sendCommand(action.getCommand());
      dialog.close();
      showToast(action.successText);
    } catch (error) {
      showFormError(error);
    }
    for (const button of submitButtons) button.disabled = false;
  }

  const heading = createElement("h2", { tabindex: -1, autofocus: true }, title);
  const buttonRow = createElement("div.buttons", {}, submitButtons, cancelButton);
  const footer = createElement("div.dialog-footer", {}, errorText, buttonRow);
  const form = createElement("form", { onsubmit: handleSubmit }, heading, content, footer);
  const dialog = createElement("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.appendChild(dialog).showModal();
  return showFormError;
}
