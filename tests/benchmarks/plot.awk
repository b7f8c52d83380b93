# Draws the rows of `run sweep scaling` as an SVG of time against n, on logarithmic axes.
BEGIN {
  FS = " *\\| *"
  split("#b3261e #1a5fb4 #5e5c64", colour, " ")
  split("0.1 µs,10 µs,1 ms,0.1 s,10 s", tick, ",")
}

function seconds(text) { return text * (text ~ /µs/ ? 1e-6 : text ~ /ms/ ? 1e-3 : 1) }
function across(panel, n) { return 440 * panel - 380 + 58 * (log(n) / log(10) - 1) }
function down(time) { return 300 - 30 * (log(time) / log(10) + 7) }
function label(x, y, text, style) { printf "<text x='%.0f' y='%.0f' %s>%s</text>\n", x, y, style, text }
function add(name, n, time) {
  if (!((panel, name) in line)) names[panel, ++lines[panel]] = name
  line[panel, name] = line[panel, name] sprintf(" %.1f,%.1f", across(panel, n), down(seconds(time)))
}

$3 ~ /, n = / {
  split($3, job, ", n = ")
  gsub("`", "", job[1])
  if (job[1] != title[panel]) title[++panel] = job[1]
  add("lsq", job[2], $4)
  if ($6 != "not installed") add($5, job[2], $6)
}

END {
  print "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 880 345' font-family='sans-serif' font-size='13'>"
  print "<rect width='880' height='345' fill='white'/>"
  for (p = 1; p <= panel; ++p) {
    label(across(p, 10), 20, title[p], "font-weight='bold'")
    for (i = 1; i <= 5; ++i) {
      y = down(100 ^ i / 1e9)
      printf "<path d='M%.0f %.0fh348' stroke='#ddd'/>\n", across(p, 10), y
      label(across(p, 10) - 8, y + 4, tick[i], "text-anchor='end'")
    }
    for (i = 1; i <= 7; ++i) label(across(p, 10 ^ i), 318, i < 4 ? 10 ^ i : "1e" i, "text-anchor='middle'")
    label(across(p, 1e4), 337, "rows", "text-anchor='middle'")
    for (i = 1; i <= lines[p]; ++i) {
      name = names[p, i]
      printf "<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>\n", line[p, name], colour[i]
      label(across(p, 1e7), 238 + 17 * i, name, "text-anchor='end' fill='" colour[i] "'")
    }
  }
  print "</svg>"
}
