"use strict";

/** A refresh must not take away what the reader has selected or tabbed to. */
function mayRefresh() {
  const inUse = document.querySelector("#live :focus-visible:not([id])");
  return !document.hidden && !inUse && getSelection().isCollapsed;
}

/** data-shown-when holds the name of a choosing field, then the values for which the element shows. */
function showFittingFields() {
  for (const element of document.querySelectorAll("[data-shown-when]")) {
    const [chooser, ...values] = element.dataset.shownWhen.split(" ");
    element.hidden = !values.includes(element.closest("form").elements[chooser].value);
  }
}

/** Unfold's menus and filter button are plain elements that listen for clicks. */
function letTheKeyboardClick() {
  for (const element of document.querySelectorAll(":is(a:not([href]), span, h2, div.cursor-pointer)[x-on\\:click]")) {
    element.tabIndex = 0;
    element.role = "button";
    element.addEventListener("keydown", (event) => {
      if (event.target === element && ["Enter", " "].includes(event.key)) {
        event.preventDefault();
        element.click();
      }
    });
  }
}

function questionFor(event) {
  const isBulkDelete = event.target.querySelector("select[name=action]")?.value === "delete";
  return isBulkDelete
    ? event.target.querySelector("[data-confirm-delete]").dataset.confirmDelete
    : event.submitter?.dataset.confirm;
}

document.addEventListener("DOMContentLoaded", () => {
  showFittingFields();
  letTheKeyboardClick();
});
document.addEventListener("alpine:initialized", () =>
  setTimeout(() => document.querySelector("#cs-form [aria-invalid=true]")?.focus()),
);
document.addEventListener("change", showFittingFields);

document.addEventListener("submit", (event) => {
  const question = questionFor(event);
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", (event) => {
  const isSignedOut = new URL(event.detail.xhr.responseURL).pathname.endsWith("/admin/login/");
  if (isSignedOut) {
    event.detail.shouldSwap = false;
    if (event.detail.target.id === "live") location.reload();
  }
});
