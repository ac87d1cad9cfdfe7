// The form that asks for the token when the server requires one.
import { hasToken, storeToken, storeTokenFromUrl } from "./api.js";
import { createCard, createElement, createField } from "./dom.js";

export function createSignInForm(stream) {
  const tokenInput = createElement("input", { type: "password", name: "token", required: true, autocomplete: "off" });
  const errorText = createElement("p.form-error", { role: "alert" });

  function handleSubmit(event) {
    event.preventDefault();
    storeToken(tokenInput.value);
    tokenInput.value = "";
    stream.reconnect();
  }

  const linkCommand = createElement("code", {}, "boardwatch link");
  const form = createElement(
    "form",
    { onsubmit: handleSubmit },
    createElement("p.hint", {}, "Run ", linkCommand, " on the device and scan its code, or enter the token here."),
    createField("Token", tokenInput),
    errorText,
    createElement("button.primary", {}, "Open"),
  );
  const element = createCard("sign-in", "Operator’s page", form);
  element.hidden = true;

  stream.addListener("hello", () => {
    element.hidden = true;
  });
  stream.addListener("unauthorized", () => {
    element.hidden = false;
    errorText.textContent = hasToken() ? "That token is not this device’s." : "";
  });
  // Following a link that differs from the current URL only in its fragment does not reload the page.
  addEventListener("hashchange", () => {
    storeTokenFromUrl();
    stream.reconnect();
  });
  storeTokenFromUrl();
  return element;
}
