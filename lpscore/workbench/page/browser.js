// Outside a notebook, a socket stands in for the widget's model.
import page from "./page.js";

const socket = new WebSocket(new URL("socket", location.href));
const model = {
  send: (gesture) => socket.send(JSON.stringify(gesture)),
  on(_event, receive) {
    socket.onmessage = (event) => receive(JSON.parse(event.data));
    socket.onclose = () => receive({ closed: true, busy: "" });
  },
  off() {},
};
socket.onopen = () => page.render({ model, el: document.body });
// Leaving an input sends what was typed in it.
addEventListener("beforeunload", () => document.activeElement?.blur());
