"""Saving a chart as a picture, in the browser, between its heading and its credits."""

from html import escape

import streamlit as st

from streetsense.dashboard.shell.downloads import download_name, page_credits, page_view

# `ssSavePicture` takes anything that a canvas can draw, at twice the size that it has on the page.
# No less-than sign may stand in a script: Streamlit's sanitiser would drop it whole.
SAVING = """
window.ssSavePicture = (picture, {view = "", sentence, credits, name}, paper, ink) => {
    const canvas = document.createElement("canvas"), pen = canvas.getContext("2d"), edge = 32;
    const wrapped = (text, size) => {
        pen.font = `${size}px sans-serif`;
        const lines = [""];
        for (const word of text.split(" ")) {
            if (pen.measureText(lines.at(-1) + word).width > picture.width) lines.push("");
            lines[lines.length - 1] += word + " ";
        }
        return lines.map((line) => ({line, size, height: size * 1.4}));
    };
    const head = [...(view ? wrapped(view, 22) : []), ...wrapped(sentence, 28)];
    const rows = [...head, {height: picture.height + edge}, ...wrapped(credits, 20)];
    canvas.width = picture.width + 2 * edge;
    canvas.height = rows.reduce((sum, row) => sum + row.height, 2 * edge);
    pen.fillStyle = paper;
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.fillStyle = ink;
    pen.textBaseline = "top";
    let top = edge;
    for (const {line, size, height} of rows) {
        pen.font = `${size}px sans-serif`;
        size ? pen.fillText(line, edge, top) : pen.drawImage(picture, edge, top + edge / 2);
        top += height;
    }
    Object.assign(document.createElement("a"), {href: canvas.toDataURL(), download: `${name}.png`}).click();
};
document.addEventListener("click", async (event) => {
    const button = event.target.closest?.("button.ss-save[data-chart]");
    if (!button) return;
    const chart = button.closest("[class*=st-key-chart-]").querySelector(".js-plotly-plot");
    const size = {width: chart.clientWidth, height: chart.clientHeight, scale: 2};
    // A picture cannot use the page's web font, so the chart is laid out again in one that it can.
    const plainFont = (key, value) => (key === "family" ? "sans-serif" : value);
    const figure = {data: chart.data, layout: JSON.parse(JSON.stringify(chart.layout, plainFont))};
    const picture = Object.assign(new Image(), {src: await Plotly.toImage(figure, size)});
    await picture.decode();
    const theme = getComputedStyle(document.querySelector("[data-testid=stApp]"));
    ssSavePicture(picture, button.dataset, theme.backgroundColor, theme.color);
});
"""


def offer_picture(sentence: str, name: str) -> None:
    """The button that saves the Plotly chart in the same container, whose key must start with `chart-`."""
    words = {
        "chart": "plotly",
        "view": page_view(),
        "sentence": sentence,
        "credits": page_credits(),
        "name": download_name(name),
    }
    data = " ".join(f'data-{key}="{escape(text)}"' for key, text in words.items())
    st.html(f'<button class="ss-save" type="button" {data}>Save picture</button>', width="content")
