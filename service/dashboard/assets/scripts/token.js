// The bearer token: asked for when the server refuses a request, and kept for this tab alone.

const KEY = "stream-fmm token";
const dialog = document.getElementById("sign-in");
const form = dialog.querySelector("form");
const signOut = document.getElementById("sign-out");
let asking = null;

signOut.hidden = !storedToken();
signOut.onclick = () => {
  sessionStorage.removeItem(KEY);
  location.reload();
};

export function storedToken() {
  return sessionStorage.getItem(KEY);
}

/** Resolves once there is another token to try than `refused`. Requests refused together share one prompt. */
export async function replaceToken(refused) {
  if (storedToken() !== refused) return;
  asking ??= ask(refused !== null).finally(() => (asking = null));
  await asking;
}

function ask(wasRefused) {
  document.getElementById("refused").hidden = !wasRefused;
  dialog.onclose = () => asking && !dialog.open && dialog.showModal();
  dialog.showModal();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, form.elements.token.value.trim());
      signOut.hidden = false;
      form.reset();
      dialog.onclose = null;
      dialog.close();
      resolve();
    };
  });
}
