# SPDX-License-Identifier: MIT
# Draws the JSON of `move` as SVG: for each work with a target, the ratio to its fastest peer.

# The scale is logarithmic, from a half to 128.
def x: 270 + ((([[., 0.5] | max, 128] | min) | log2) + 1) * 56 | round;
def rounded: if . < 10 then . * 10 | round / 10 else round end;
def text($x; $y; $more): "<text x='\($x)' y='\($y)' \($more)>\(tostring | @html)</text>";
def line($x1; $y1; $x2; $y2; $style): "<path d='M\($x1) \($y1)L\($x2) \($y2)' \($style)/>";

[.works[] | select(.target > 0) | . + { best: (.peers | min_by(.median)) }] as $rows
| (64 + 26 * ($rows | length)) as $bottom
| "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 780 \($bottom + 30)' font-family='sans-serif' font-size='13'>",
  "<rect width='100%' height='100%' fill='white'/>",
  ("Times as fast as the fastest peer: Linux \(.kernel), \(.cpus) CPUs" | text(10; 22; "font-weight='bold'")),
  ("Bar: median of \(.pairs) pairs. Black line: their range." | text(10; 42; "fill='#555'")),
  (0.5, 1, 2, 4, 8, 16, 32, 64, 128
   | line(x; 56; x; $bottom; "stroke='\(if . == 1 then "#555" else "#ddd" end)'"),
     text(x; $bottom + 18; "text-anchor='middle'")),
  ($rows | to_entries[] | (74 + 26 * .key) as $y | .value
   | (.name | text(260; $y + 4; "text-anchor='end'")),
     line(1 | x; $y; .best.median | x; $y; "stroke='#7aa6d6' stroke-width='16'"),
     line(.best.least | x; $y; .best.most | x; $y; "stroke='black'"),
     (.best.median | rounded | text(770; $y + 4; "text-anchor='end'"))),
  "</svg>"
