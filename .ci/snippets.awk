# Writes the cpp blocks of a Markdown page as files that start with `out`, by the rules in
# docs/contributing.md. #line makes the compiler name the page.
/^```cpp/ { inside = 1; block = front = statements = ""; start = FNR + 1; next }
!inside { next }
/^```/ {
  inside = 0
  if (block ~ /int main/) {
    printf "#line %d \"%s\"\n%s", start, FILENAME, block > (out "_" start ".cpp")
  } else {
    fronts = fronts front
    body = body "{\n" statements
    ends = ends "}"
  }
  next
}
{
  block = block $0 "\n"
  line = "#line " FNR " \"" FILENAME "\"\n" $0 "\n"
  if (/^(struct|class|template)[ <]/) defining = 1
  if (defining || /^#include/) front = front line; else statements = statements line
  if (/^}/ || /^[^ ].*};?$/) defining = 0
}
END {
  if (body == "") exit
  print "#include <iostream>\n#include <lsq/lsq.hpp>\n#include <vector>\n" fronts \
    "void page() {\nEigen::VectorXd x, y, w, x_new;\nEigen::MatrixXd X, Y, X_new;\n" body ends "}" > (out ".cpp")
}
