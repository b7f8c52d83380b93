# Draws what default_curve.cpp has fitted: all the real sets as contact sheets, with gam's curve in
# red, and six of them as the manual's gallery.
#   Rscript default_curve_plots.R FOLDER
setwd(commandArgs(TRUE)[1])
numbers <- function(line) scan(text = line, quiet = TRUE)
given <- matrix(readLines("real.txt"), 5); fitted <- matrix(readLines("curves.txt"), 4)
sets <- lapply(seq_len(ncol(given)), function(i) {
  set <- lapply(c(given[2:5, i], fitted[2:4, i]), numbers)
  names(set) <- c("x", "y", "queries", "gam", "value", "lower", "upper")
  c(set, list(grid = seq(min(set$x), max(set$x), length.out = length(set$value))))
})
names(sets) <- sub(" .*", "", given[1, ])

png("real%d.png", 2000, 1400); par(mfrow = c(4, 6), mar = c(2, 2, 2, .5), cex = 1)
for (name in names(sets)) with(sets[[name]], {
  plot(x, y, type = "n", main = name, ylim = extendrange(y, f = .2))
  polygon(c(grid, rev(grid)), c(lower, rev(upper)), col = "lightblue", border = NA)
  points(x, y, pch = 16, cex = .6, col = "grey40")
  lines(queries, gam, col = "red"); lines(grid, value, col = "blue", lwd = 2)
})
invisible(dev.off())

panel <- function(name, left, top) with(sets[[name]], {
  limits <- range(y, lower, upper)
  at <- function(u, v) sprintf("%.1f %.1f", left + 8 + 244 * (u - min(x)) / diff(range(x)),
                               top + 180 - 154 * (v - limits[1]) / diff(limits))
  kept <- round(seq(1, length(grid), length.out = if (name == "nottem") 330 else 100))
  path <- function(v, order = kept) paste(at(grid[order], v[order]), collapse = " ")
  c(sprintf('<rect x="%d" y="%d" width="260" height="188" fill="#fff" stroke="#ccc"/>', left, top),
    sprintf('<text x="%d" y="%d">%s</text>', left + 8, top + 17, name),
    sprintf('<path d="M%s %sz" fill="#c6dbef"/>', path(lower), path(upper, rev(kept))),
    sprintf('<path d="%s" stroke="#666" stroke-width="2.5" stroke-linecap="round"/>',
            paste0("M", unique(at(x, y)), "h0", collapse = "")),
    sprintf('<path d="M%s" fill="none" stroke="#08519c" stroke-width="1.5"/>', path(value)))
})
shown <- c("mcycle", "faithful_waiting", "Puromycin", "nottem", "LakeHuron", "GAGurine")
writeLines(c('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 798 386" font-family="sans-serif" font-size="12">',
             mapply(panel, shown, 1 + 268 * (0:5 %% 3), 1 + 196 * (0:5 %/% 3)), "</svg>"), "gallery.svg")
