// A string that is read from JSON is set as it stands: Typst never takes it for markup.
#let report = json("report.json")
#let (accent, ink, faint, rule, tint) = report.colours.map(rgb)

#set document(title: report.title, author: report.author)
#set text(font: report.fonts, size: 9.5pt, fill: ink, lang: "en", region: "GB", hyphenate: false)
#set par(leading: 0.62em, spacing: 1em)
#set list(spacing: 0.85em)
#set page(
  paper: "a4",
  margin: report.margin * 1mm,
  footer: context text(7.5pt, faint, grid(
    columns: (1fr, auto), gutter: 4mm, report.footer, counter(page).display("1 / 1", both: true),
  )),
)
#show heading.where(level: 1): set text(15pt, accent)
#show heading.where(level: 1): set block(above: 8mm, below: 4mm)
#show heading.where(level: 2): set text(11pt)
#show heading.where(level: 2): set block(above: 5mm, below: 2.6mm)
#show link: set text(accent)
// A word that is wider than its column may break anywhere.
#show regex("[!-~]{24,}"): word => word.text.clusters().map(box).join()

#let paragraph(part) = {
  if part.tone == "warning" { block(fill: rgb("#fdf3d7"), inset: 2.5mm, width: 100%, part.text) }
  else if part.tone in ("boxed", "noted") {
    let size = if part.tone == "boxed" { 11pt } else { 9.5pt }
    block(fill: tint, stroke: (left: 2.5pt + accent), inset: 3mm, width: 100%, text(size, part.text))
  }
  else if part.tone == "lead" { par(text(11pt, part.text)) }
  else if part.tone == "small" { par(text(8.5pt, faint, part.text)) }
  else { block(sticky: part.introduces, par(part.text)) }
}

#let figures(part) = block(breakable: false, grid(
  columns: part.items.map(_ => 1fr), fill: tint, inset: 3mm,
  ..part.items.map(((value, label)) => stack(
    spacing: 2.2mm, text(15pt, accent, strong(value)), text(8.5pt, label),
  )),
))

#let tabulated(part) = {
  set text(8.8pt)
  let rows = part.rows.map(row => row.map(cell => if type(cell) == str { cell } else { link(cell.address, cell.text) }))
  if part.has_total { rows.at(-1) = rows.last().map(strong) }
  // A last column of no width ties the first and the last rows together, by cells that span them.
  let ends = if part.is_short { () } else { (1, rows.len() + 1 - report.fewest_rows) }
  let ties = ends.map(y => table.cell(x: part.columns.len(), y: y, rowspan: report.fewest_rows, breakable: false)[])
  let cells = rows.enumerate().map(((y, row)) => row.enumerate().map(((x, cell)) => table.cell(
    x: x, y: y + 1, breakable: false, cell,
  )))
  block(breakable: not part.is_short, table(
    columns: part.widths.map(width => width * 1mm) + if part.is_short { () } else { (0pt,) },
    align: part.columns.map(column => if column.align == "right" { right } else { left }),
    inset: (x: 1.5mm, y: 1.7mm),
    stroke: (x: none, top: none, bottom: 0.5pt + rule),
    fill: (_, row) => if row == 0 { tint },
    table.header(..part.columns.map(column => strong(column.heading))),
    ..cells.flatten(),
    ..ties,
  ))
}

#let pictures(part) = block(breakable: false, grid(
  columns: part.widths.map(width => width * 1mm), gutter: report.gap * 1mm,
  ..part.items.map(picture => {
    set par(leading: 0.5em, spacing: 0.7em)
    image(picture.content, width: 100%, alt: picture.alternative)
    if picture.caption != "" { par(text(8.5pt, picture.caption)) }
    if picture.address != "" {
      par(text(7.5pt, link(picture.address, if picture.credit == "" { "Source" } else { picture.credit })))
    } else if picture.credit != "" { par(text(7.5pt, faint, picture.credit)) }
  }),
))

#let setters = (
  Heading: part => heading(level: part.level, part.text),
  Paragraph: paragraph,
  Bullets: part => list(..part.items),
  Figures: figures,
  Table: tabulated,
  Pictures: pictures,
  PageBreak: _ => pagebreak(weak: true),
)

#show title: set text(22pt)
#title(report.title)
#block(width: 100%, above: 4mm, below: 5mm, inset: (bottom: 3mm), stroke: (bottom: 1.5pt + accent), text(
  faint, report.subtitle,
))
#for part in report.blocks { setters.at(part.block)(part) }
