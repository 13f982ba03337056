"""The style sheet of every page."""

STYLE = """<style>
[data-testid=stMainBlockContainer] {padding: 0 1.4rem 3rem; max-width: 1700px}
[data-testid=stHeader] {background: transparent}
[data-testid=stHeader], [data-testid=stHeader] div {pointer-events: none !important}
[data-testid=stHeader] :is(button, a) {pointer-events: auto}
[data-testid=stHeader] {height: 2.9rem; min-height: 0}
[data-testid=stMainBlockContainer] > [data-testid=stVerticalBlock] {gap: .65rem}
[data-testid=stMain] h1 {padding: 0; font-size: 1.45rem; line-height: 2.5rem; white-space: nowrap}
.st-key-heading [data-testid=stWidgetLabel] {min-height: 0; margin-bottom: 0}
.st-key-heading [data-testid=stWidgetLabel] p {font-size: .78rem}
[data-testid=stLayoutWrapper]:has(> .st-key-notices:empty), [class*=st-key-scripts],
    [data-testid=stLayoutWrapper]:has(> [class*=st-key-scripts]) {display: none}
.ss-menu, .ss-tabs {display: flex; align-items: center; gap: 0 .15rem; overflow-x: auto}
.ss-menu {border-bottom: 1px solid rgba(128,140,135,.3); margin-right: 2rem}
.ss-menu img {display: block; height: 1.7rem; max-width: none; margin-right: .8rem}
:is(.ss-menu, .ss-tabs) a {color: inherit; text-decoration: none; white-space: nowrap;
    padding: .65rem .7rem .5rem;
    border-bottom: 3px solid transparent; outline-offset: -3px}
.ss-tabs a {padding-block: .45rem .3rem}
:is(.ss-menu, .ss-tabs) a:hover {background: rgba(128,140,135,.14)}
:is(.ss-menu, .ss-tabs) a[aria-current] {font-weight: 650; border-color: #14897e}
.ss-link a, .ss-save {display: inline-block; padding: .4rem .75rem; border: 1px solid rgba(128,140,135,.45);
    border-radius: .5rem; color: inherit; background: none; text-decoration: none; white-space: nowrap}
.ss-link a:hover, .ss-save:hover {border-color: #14897e}
.ss-save {border-color: transparent; padding: .4rem 0; font-size: .9rem}
.ss-finding {font-size: 1.12rem; font-weight: 600; line-height: 1.35; margin: 0}
.ss-table {overflow: auto; font-size: .92rem}
.ss-table table {width: 100%; border-collapse: collapse}
.ss-table :is(td, th) {padding: .3rem .5rem; border-bottom: 1px solid rgba(128,140,135,.22); text-align: left}
.ss-table .ss-number {text-align: right; font-variant-numeric: tabular-nums}
.ss-table a, .ss-gallery a {color: inherit; text-decoration-color: #14897e; text-underline-offset: .2em}
.ss-gallery a {display: block}
[data-testid=stButtonGroup] [role=radiogroup] button {min-height: 2.5rem; color: inherit !important}
.st-key-place-tab [role=tabpanel] {padding: 0}
[data-testid=stToastContainer] {top: auto; bottom: 0}
/* Streamlit prints its hint and its count of characters over the words in a narrow box. */
[data-testid=stTextInput] [data-testid=InputInstructions] {display: none}
[data-testid=stCaptionContainer] {opacity: .78}
/* The Map takes the window's height, less the rows above it and two lines of legend below. */
@media (min-width: 1051px) {
    :root {--ss-map-height: clamp(24rem, 100vh - 14.6rem, 60rem)}
    .st-key-map-legend {margin-top: -.6rem}
    .st-key-map-chart, .st-key-map-chart :is(.stBidiComponent, .ss-map) {
        height: var(--ss-map-height) !important; flex-basis: auto !important}
    [data-testid=stLayoutWrapper]:has(> .st-key-map-side) {
        height: calc(var(--ss-map-height) + 1rem) !important; flex-basis: auto !important}
}
@media (max-width: 1050px) {
    .ss-menu {font-size: .92rem}
    .ss-menu a {padding-inline: .4rem}
    .ss-menu img {width: 1.7rem; margin-right: .3rem; object-fit: cover; object-position: left}
    [data-testid=stColumn]:has(.ss-map, [data-testid=stPlotlyChart]) {min-width: 100%}
    [data-testid=stColumn]:has(.ss-across-3, .ss-across-4) {min-width: 100%}
    [data-testid=stButtonGroup] [role=radiogroup] button {padding-inline: .6rem}
    .ss-gallery.ss-across-6 {grid-template-columns: repeat(3, 1fr) !important}
}
@media (max-width: 640px) {
    .st-key-heading {gap: .4rem .5rem}
    .st-key-heading > [data-testid=stLayoutWrapper]:has(> .stHorizontalBlock),
        .st-key-heading .stHorizontalBlock {display: contents}
    .st-key-heading [data-testid=stElementContainer]:has(> .stSelectbox) {flex: 1 1 30%; min-width: 30%}
    /* Three tabs need a row of their own, so the buttons go beside the title. */
    .st-key-heading [data-testid=stElementContainer]:has(.ss-tabs > :nth-child(3)) {order: 1; min-width: 100%}
    [data-testid=stElementContainer]:has(.ss-map), .stBidiComponent:has(.ss-map), .ss-map {max-height: 25rem}
    .ss-finding {font-size: 1rem}
    .st-key-sides {gap: .3rem .5rem}
    .st-key-sides [data-testid=stWidgetLabel] {position: absolute; clip-path: inset(50%)}
    /* Filter and Settings become icons beside the title. Screen readers still find their words. */
    .st-key-heading [data-testid=stElementContainer]:has(> :is(.stSelectbox, .stButtonGroup)) {order: 1}
    .st-key-heading .stButtonGroup [data-testid=stWidgetLabel],
        :is(.st-key-filter, .st-key-settings) button [data-testid=stMarkdownContainer] {
        position: absolute; clip-path: inset(50%)}
    :is(.st-key-filter, .st-key-settings) [data-testid=stPopoverButton] {padding-inline: .45rem}
    .st-key-whose-view p {font-size: .78rem; line-height: 1.25}
}
.ss-legend {font-size: .86rem; display: flex; flex-wrap: wrap; gap: .3rem 1.1rem; align-items: center}
.ss-legend img {margin-right: .35rem; vertical-align: -.08rem}
.ss-ramp {flex: 0 1 22rem}
.ss-ramp > div:first-child {height: .65rem; border-radius: .2rem}
.ss-ramp > div:last-child {display: flex; justify-content: space-between; gap: .6rem}
.ss-gallery {display: grid; gap: .7rem .6rem}
.ss-gallery figure {margin: 0; min-width: 0}
.ss-gallery figcaption {font-size: .84rem; line-height: 1.3; margin-top: .25rem; white-space: pre-line;
    overflow-wrap: anywhere}
.ss-photo {position: relative; aspect-ratio: 4/3; border-radius: .4rem; overflow: hidden;
    background: rgba(128,140,135,.16) center/100% 100% no-repeat}
.ss-photo span {position: absolute; left: .3rem; bottom: .3rem; padding: 0 .35rem; border-radius: .25rem;
    font-size: .7rem; color: #fff; background: rgba(20,28,30,.72)}
.ss-photo div {position: absolute; inset: 0; background: center/cover no-repeat}
.ss-evidence {display: grid; grid-template-columns: repeat(2, 1fr); gap: 2px; font-size: .75rem}
.ss-evidence img {width: 100%; min-width: 0; border-radius: .25rem}
.ss-evidence :is(img:first-child, small) {grid-column: 1 / -1}
.ss-unseen::before {content: "This photo is a link that could not be loaded."; grid-column: 1 / -1;
    padding: 1rem .6rem; text-align: center; border-radius: .25rem; background: rgba(128,140,135,.16)}
.ss-unseen > *,
    [class*=st-key-asked-]:has(.ss-unseen) [data-testid=stButton] {display: none}
.ss-strip {display: flex; gap: .35rem; overflow-x: auto; padding-bottom: .3rem}
.ss-strip figure {flex: 0 0 7.2rem}
.ss-strip figcaption {font-size: .78rem}
.ss-strip small {display: block; white-space: nowrap; overflow: hidden; text-overflow: ellipsis}
.ss-along {display: grid; grid-template-columns: auto 1fr; gap: .15rem .5rem; align-items: center;
    font-size: .78rem; line-height: 1.1}
.ss-along .ss-track {height: .7rem; overflow: hidden}
.ss-along .ss-track > * {border-radius: 0}
.ss-bars {display: grid; grid-template-columns: auto 1fr auto; gap: .38rem .7rem; align-items: center;
    font-size: .92rem}
.ss-bars > :nth-child(3n) {font-variant-numeric: tabular-nums}
.ss-bars small {opacity: .78; margin-left: .3rem}
.ss-track {position: relative; height: .6rem; min-width: 3rem; border-radius: .3rem;
    background: rgba(128,140,135,.16)}
.ss-track > * {position: absolute; top: 0; height: 100%; border-radius: .3rem}
.ss-track b {width: .9rem; height: .9rem; margin: -.15rem -.45rem; border-radius: 50%;
    box-shadow: 0 0 0 1px rgba(90,100,100,.8)}
</style>"""
