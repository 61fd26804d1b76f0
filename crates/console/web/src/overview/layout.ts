export const NODE = { width: 200, height: 84 };
/** Left of each column is a gap, with the trunk that its orgs hang from in the middle. */
export const GAP = { x: 30, y: 16 };
export const MARGIN = { x: 12, y: 24 };

const FIRST_ROW = MARGIN.y + NODE.height + 48;

export interface Point {
  x: number;
  y: number;
}

export interface Layout {
  root: Point;
  orgs: Point[];
  columns: number;
  height: number;
}

/** A root above as many columns of orgs as fit in `width`, filled row by row, so that the first orgs are at the top. */
export function layOut(orgs: number, width: number): Layout {
  const step = { x: NODE.width + GAP.x, y: NODE.height + GAP.y };
  const columns = Math.max(1, Math.min(orgs, Math.floor((width - 2 * MARGIN.x) / step.x)));
  const left = Math.round((width - columns * step.x) / 2 + GAP.x * 0.75);
  return {
    root: { x: left + ((columns - 1) * step.x) / 2, y: MARGIN.y },
    orgs: Array.from({ length: orgs }, (_, index) => ({
      x: left + (index % columns) * step.x,
      y: FIRST_ROW + Math.floor(index / columns) * step.y,
    })),
    columns,
    height: FIRST_ROW + Math.ceil(orgs / columns) * step.y,
  };
}

/** An SVG path into an org's left side: from the root's bottom, or on down the trunk from the org above. */
export function branch(from: Point, to: Point): string {
  const bend = 8;
  const trunk = to.x - GAP.x / 2;
  const level = from.y + 24;
  const side = Math.sign(trunk - from.x) * bend;
  const start =
    from.y > FIRST_ROW
      ? `M${trunk} ${from.y - bend}`
      : `M${from.x} ${from.y}V${level - bend}q0 ${bend} ${side} ${bend}H${trunk - side}q${side} 0 ${side} ${bend}`;
  return `${start}V${to.y - bend}q0 ${bend} ${bend} ${bend}H${to.x}`;
}

/** The pan nearest to `pan` that shows a node and a part of each neighbour, along one axis, in screen pixels. */
export function panToShow(
  pan: number,
  node: { start: number; size: number; clearance: number },
  canvas: number,
): number {
  const least = node.clearance - node.start;
  const most = canvas - node.clearance - node.start - node.size;
  return Math.max(least, Math.min(pan, most));
}
