// The component's entry. Streamlit calls it whenever Python's data changes, and what it returns on leaving.

import { MapFrame } from "./map.js";
import { allContents } from "./scenes.js";

// By `show_map`'s key.
const maps = new Map();

function mountMap({ data, parentElement, setTriggerValue }) {
  const element = parentElement.querySelector(".ss-map");
  element.style.height = `${data.height}px`;
  let map = maps.get(data.key);
  if (map?.element !== element || map.given.basemap !== data.basemap) {
    map?.remove();
    const ground = element.querySelector(".ss-ground");
    ground.replaceWith(ground.cloneNode());
    map = new MapFrame(element, data);
    maps.set(data.key, map);
  }
  map.update(data, (click) => setTriggerValue("click", click));
  return () => {
    if (maps.get(data.key) !== map || element.isConnected) return;
    map.remove();
    maps.delete(data.key);
  };
}

// A map's legend, with a button for each other scene. One that is loaded is shown before Python hears of it.
function mountSwitch({ data, parentElement, setTriggerValue }) {
  const buttons = parentElement.querySelector(".ss-choices");
  const legend = parentElement.querySelector(".ss-shown");
  const mark = (name, html) => {
    // Python has escaped every word in it.
    legend.innerHTML = html;
    for (const button of buttons.children) button.ariaPressed = String(button.name === name);
  };
  data.choices.forEach(({ name, label, scene, legend: html }, at) => {
    // Buttons are kept, or the keyboard would lose its place.
    const button = buttons.children[at] ?? buttons.appendChild(document.createElement("button"));
    Object.assign(button, { name, textContent: label });
    button.onclick = () => {
      if (scene) {
        maps.get(data.key)?.show(scene);
        mark(name, html);
      }
      // The map is drawn in the next frame, before the rest of the page starts to change.
      requestAnimationFrame(() => setTimeout(() => setTriggerValue("choice", name)));
    };
    const ahead = scene?.layers.filter((layer) => !layer.isBackdrop) ?? [];
    Promise.allSettled(ahead.map((layer) => allContents(layer.data)));
  });
  while (buttons.children.length > data.choices.length) buttons.lastChild.remove();
  mark(data.chosen, data.legend);
}

export default function (component) {
  return { map: mountMap, switch: mountSwitch }[component.data.part]?.(component);
}
