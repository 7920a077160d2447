"""Draws speed.png from the first table of docs/performance.md: python docs/images/speed.py."""

from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).parent
table = (HERE.parent / "performance.md").read_text("utf-8").split("|---|\n")[1].split("\n\n")[0]
rows = [[cell.strip() for cell in line.split("|")[1:]] for line in table.splitlines()][::-1]
ratios = [float(row[4].split()[0]) for row in rows]

figure, axes = plt.subplots(figsize=(9, 3.8), layout="constrained")
bars = axes.barh([row[0] for row in rows], ratios, color=["#2b6cb0" if ratio >= 1 else "#a0aec0" for ratio in ratios])
labels = [f"{ratio:.2f}× {row[3].rsplit(maxsplit=2)[0]}" for ratio, row in zip(ratios, rows, strict=True)]
axes.bar_label(bars, labels, padding=4, fontsize=9, bbox={"facecolor": "white", "edgecolor": "none", "pad": 1})
axes.axvline(1, color="black", linewidth=0.8, zorder=0)
axes.set(xlabel="speed relative to the fastest peer", xlim=(0, 1.42 * max(ratios)))
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(HERE / "speed.png", dpi=100)
