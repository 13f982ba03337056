// The component's entry. Streamlit calls it whenever Python's data changes, and what it returns on leaving.

import { MapFrame } from "./map.js";
import { allContents, tooltipsOf } from "./scenes.js";

// All by `show_map`'s key. The parts of a map arrive in any order.
const maps = new Map();
const legends = new Map();
const switches = new Map();

function mountMap({ data, parentElement, setTriggerValue }) {
  const element = parentElement.querySelector(".ss-map");
  element.style.height = `${data.height}px`;
  let map = maps.get(data.key);
  if (map?.element !== element || map.given.basemap !== data.basemap) {
    map?.remove();
    const ground = element.querySelector(".ss-ground");
    ground.replaceWith(ground.cloneNode());
    map = new MapFrame(element, data);
    map.onShown = () => loadChoices(data.key);
    maps.set(data.key, map);
    offerChoices(data.key);
  }
  map.update(data, (click) => setTriggerValue("click", click));
  return () => {
    if (maps.get(data.key) !== map || element.isConnected) return;
    map.remove();
    maps.delete(data.key);
  };
}

function mountLegend({ data, parentElement }) {
  const element = parentElement.querySelector(".ss-shown-legend");
  legends.set(data.key, element);
  showLegend(data.key, data.legend);
}

function mountSwitch(component) {
  const { key } = component.data;
  switches.set(key, component);
  offerChoices(key);
  loadChoices(key);
  return () => switches.get(key) === component && switches.delete(key);
}

// Python has escaped every word in it.
function showLegend(key, html) {
  if (legends.has(key)) legends.get(key).innerHTML = html;
}

// A button on the map for each choice. One that has its scene is shown before Python hears of it.
function offerChoices(key) {
  const map = maps.get(key);
  const component = switches.get(key);
  if (!map || !component) return;
  const { choices, chosen } = component.data;
  const buttons = map.element.querySelector(".ss-choices");
  const press = (name) => {
    for (const button of buttons.children) button.ariaPressed = String(button.name === name);
  };
  choices.forEach(({ name, label, scene, legend }, at) => {
    // Buttons are kept, or the keyboard would lose its place.
    const button = buttons.children[at] ?? buttons.appendChild(document.createElement("button"));
    Object.assign(button, { name, textContent: label });
    button.onclick = () => {
      // Until the page has run to its end, the choices may be those of the study or style shown before.
      if (scene && component.data.run === map.given.run) {
        map.show(scene);
        showLegend(key, legend);
        press(name);
      }
      // The map is drawn in the next frame, before the rest of the page starts to change.
      requestAnimationFrame(() => setTimeout(() => component.setTriggerValue("choice", name)));
    };
  });
  while (buttons.children.length > choices.length) buttons.lastChild.remove();
  press(chosen);
  // The buttons come last, and names that were written already must make way.
  map.annotate();
}

// Only once the map itself is drawn, which they must not hold up.
function loadChoices(key) {
  if (maps.get(key)?.element.ariaBusy !== "false") return;
  const layers = switches.get(key)?.data.choices.flatMap(({ scene }) => scene?.layers ?? []) ?? [];
  const named = layers.flatMap((layer) => (layer.isBackdrop ? [] : [layer.data]));
  const tips = layers.flatMap(({ tooltips }) => (tooltips ? [tooltipsOf(tooltips)] : []));
  Promise.allSettled([...named.map(allContents), ...tips]);
}

export default function (component) {
  return { map: mountMap, legend: mountLegend, switch: mountSwitch }[component.data.part](component);
}
