"""The side-by-side figures as an SVG, which follows the reader's light or dark theme."""

from report import TOOLS, WORK, duration
from stack import Figures

LEFT, BAR, ROW = 110, 440, 24
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 } .title { font-weight: 600 } .note { font-size: 12px; fill: #59636e }
.page { fill: #fff } .ours { fill: #1a7f37 } .peer { fill: #8c959f }
@media (prefers-color-scheme: dark) { text { fill: #e6edf3 } .note { fill: #9198a1 } .page { fill: #0d1117 } .ours { fill: #3fb950 } }
"""


def svg(results: Figures) -> str:
    shapes, y = [], 8
    for work, title in WORK.items():
        y += ROW
        shapes.append(f'<text class="title" x="16" y="{y}">{title}</text>')
        # Permifrost would flatten the other two, so its bar is cut.
        longest = results["snowddl"][work]["seconds"] * 1.3
        for part, tool in TOOLS.items():
            figures, y = results[part][work], y + ROW
            width = max(2, round(BAR * min(1, figures["seconds"] / longest)))
            label = f"{duration(figures['seconds'])}{'*' * ('timed_seconds' in figures)}, {figures['statements']:,} statements"
            shapes += [
                f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{tool}</text>',
                f'<rect class="{"ours" if part == "reference" else "peer"}" x="{LEFT}" y="{y - 13}" width="{width}" height="17" rx="2"/>',
                f'<text x="{LEFT + width + 8}" y="{y}">{label}</text>',
            ]
            if figures["seconds"] > longest:
                shapes.append(f'<path class="page" d="M{LEFT + width - 30} {y - 14}h6l-8 19h-6z"/>')
        y += 12
    note = "100 orgs on the sandbox, 350 ms a statement, 32 at once. *Scaled from a lower latency; these bars are cut short."
    shapes.append(f'<text class="note" x="16" y="{y + 16}">{note}</text>')
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 770 {y + 30}" width="770" role="img">'
    title = "<title>Wall time of evergrant, SnowDDL and Permifrost</title>"
    return "\n".join([head, title, f"<style>{STYLE}</style>", '<rect class="page" width="100%" height="100%"/>', *shapes, "</svg>\n"])
