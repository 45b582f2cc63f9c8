// The report's pages. All content arrives as JSON strings, which typst sets as they are and never parses.

#let doc = json(bytes(sys.inputs.content))

#let ink = rgb("#1b2430")
#let quiet = rgb("#566277")
#let rule = rgb("#d3d9e2")
#let accent = rgb("#14787b")
#let tints = (a: rgb("#e5edfb"), b: rgb("#f3eae1"))
#let tones = (good: rgb("#1c6c45"), bad: rgb("#ab060f"), doubt: rgb("#846b07"))

// A line may break between pieces. A piece in a list is a digest, which stays whole so that a search finds it.
#let words(pieces) = pieces.map(piece => {
  if type(piece) == str { piece }
  else if piece.first().len() > 72 { box(text(size: 4.7pt, piece.first())) }
  else { box(piece.first()) }
}).join(h(0.001pt))

#let badge(category) = if category != "" {
  let (letter, colour) = doc.badges.at(category)
  box(fill: rgb(colour), radius: 2pt, width: 1.15em, outset: (y: 0.2em), align(center, text(fill: white, weight: "bold", letter)))
  h(0.45em)
}

#let styled(line) = {
  let body = badge(line.badge) + words(line.text)
  let style = line.style
  if style == "plain" { body }
  else if style == "lead" { text(size: 13pt, weight: "bold", body) }
  else if style == "strong" { text(weight: "bold", body) }
  else if style == "quiet" { text(size: 7.8pt, fill: quiet, body) }
  else if style in tones { text(weight: "bold", fill: tones.at(style), body) }
  else { text(font: doc.mono, size: 7.3pt, body) }
}

#let show-line(line) = {
  let indent = if line.label == "" { 0pt } else if line.label in (" ", "A", "B", "→", "A→", "B→") { 15pt } else { 46pt }
  let label = if line.label != "" { box(width: indent, text(size: 7.8pt, fill: quiet, line.label)) }
  let body = par(hanging-indent: indent, label + styled(line))
  if line.style in tints { block(width: 100%, fill: tints.at(line.style), outset: (x: 2pt, y: 2.2pt), spacing: 5.4pt, body) } else { body }
}

#let show-table(item) = {
  let has-header = item.titles.any(title => title != "")
  let columns = item.widths.len()
  set text(size: if has-header { 8.3pt } else { 9pt })
  set par(spacing: 5.4pt, leading: 0.52em)
  block(above: 9pt, below: 11pt, breakable: not item.keeps_together, table(
    columns: item.widths.map(width => if width == none { 1fr } else { width * 1pt }),
    inset: (x: 4pt, y: 5pt),
    stroke: (x, y) => (bottom: 0.5pt + rule, top: if y == 0 { 0.5pt + rule }),
    fill: (x, y) => if y == 0 and has-header { rgb("#eef1f5") },
    ..if has-header { (table.header(..item.titles.map(title => text(weight: "bold", title))),) },
    ..item.rows.map(row => row.cells.map(lines => table.cell(
      colspan: if row.cells.len() == 1 { columns } else { 1 },
      breakable: not row.keeps_together,
      lines.map(show-line).join(),
    ))).flatten(),
  ))
}

#let show-figure(item) = layout(room => {
  let largest = if item.caption == () { 0.66pt } else { 0.52pt }
  let scale = calc.min(largest, room.width / item.width, 620pt / item.height)
  block(breakable: false, above: 8pt, below: 12pt, {
    image(bytes(item.svg), format: "svg", width: item.width * scale)
    if item.caption != () { text(size: 7.8pt, fill: quiet, words(item.caption)) }
  })
})

#let show-blocks(items) = for (at, item) in items.enumerate() {
  if item.kind == "heading" {
    if item.level == 3 { block(sticky: true, above: 14pt, text(weight: "bold", size: 10.5pt, words(item.text))) }
    else {
      let bookmark = item.text.flatten().join()
      show heading: it => block(sticky: true, {
        if it.level == 1 { counter(heading).display() + h(0.6em) }
        badge(item.badge) + words(item.text)
      })
      heading(level: item.level, numbering: if item.level == 1 { "1" }, bookmark)
    }
  } else if item.kind == "table" { show-table(item) }
  else if item.kind == "figure" { show-figure(item) }
  else {
    // A sentence that introduces something stays on its page.
    let leads = at + 1 < items.len() and at > 0 and items.at(at - 1).kind == "heading"
    block(sticky: leads, show-line(item.line))
  }
}

#set document(title: doc.title, author: if doc.examiner == "" { () } else { doc.examiner })
// Ligatures would hide "ff" in a digest from some readers' search, and hyphens would change the evidence.
#set text(font: doc.sans, size: 9.3pt, fill: ink, lang: "en", dir: ltr, ligatures: false, hyphenate: false, cjk-latin-spacing: none)
#set par(leading: 0.58em, spacing: 9pt)
#set page(
  paper: doc.paper,
  margin: (x: 48pt, top: 52pt, bottom: 58pt),
  footer: context {
    set text(size: 7.5pt, fill: quiet)
    grid(
      columns: (1fr, auto),
      column-gutter: 20pt,
      doc.footer,
      [page #counter(page).display() of #counter(page).final().first()],
    )
  },
)
#show heading.where(level: 1): set text(size: 13pt, fill: accent)
#show heading.where(level: 1): set block(above: 24pt, below: 10pt)
#show heading.where(level: 2): set text(size: 10pt)
#show heading.where(level: 2): set block(above: 15pt, below: 8pt)

#if sys.inputs.attachment != "" {
  pdf.attach(
    sys.inputs.attachment_name,
    bytes(sys.inputs.attachment),
    relationship: "data",
    mime-type: "application/json",
    description: "The report's data, for trajscope recheck",
  )
}

#{
  show heading: none
  heading(outlined: false, bookmarked: true, "Summary")
}
#let first-page = {
  block(below: 11pt, text(size: if doc.title.len() > 45 { 14pt } else { 20pt }, weight: "bold", fill: accent, words(doc.cover.title)))
  block(width: 100%, below: 16pt, stroke: (bottom: 1.2pt + accent), inset: (bottom: 9pt), {
    (("Case", "case_number"), ("Examiner", "examiner"), ("Date", "date"))
      .filter(((name, key)) => doc.at(key) != "")
      .map(((name, key)) => text(fill: quiet, name) + h(0.5em) + words(doc.cover.at(key)))
      .join(h(2em))
  })
  show-blocks(doc.first_page)
}
// Very long names make page one smaller, never longer.
#layout(room => {
  let at(factor) = block(width: room.width / factor, first-page)
  let factor = (1, 0.9, 0.8, 0.7, 0.6).find(factor => measure(at(factor)).height * factor <= room.height)
  if factor in (1, none) { first-page } else {
    place(top + left, scale(factor * 100%, origin: top + left, box(height: room.height / factor, at(factor))))
  }
})

#pagebreak()
#heading(outlined: false, bookmarked: true, "Contents")
#outline(title: none, depth: 1)
#show-blocks(doc.body)

#block(above: 40pt, breakable: false, grid(
  columns: (2fr, 1fr),
  column-gutter: 30pt,
  stroke: (top: 0.5pt + quiet),
  inset: (top: 5pt),
  ..("Examiner's signature", "Place and date").map(name => text(size: 7.8pt, fill: quiet, name)),
))
