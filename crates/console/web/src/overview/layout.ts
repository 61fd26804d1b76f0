export const NODE = { width: 200, height: 84 };
export const CATEGORY = { width: 204, height: 32, step: 38 };
export const ITEM = { least: 236, most: 440, gap: 8, indent: 14 };
/** Left of each column is a gap, with the trunk that its orgs hang from in the middle. */
export const GAP = { x: 30, y: 16 };
export const MARGIN = { x: 12, y: 24 };

const FIRST_ROW = MARGIN.y + NODE.height + 40;
const BEND = 8;

export interface Point {
  x: number;
  y: number;
}

export interface Layout {
  root: Point;
  orgs: Point[];
  columns: number;
}

/** A root above as many columns of orgs as fit in `width`, filled row by row, so that the first orgs are at the top. */
export function layOut(orgs: number, width: number): Layout {
  const step = { x: NODE.width + GAP.x, y: NODE.height + GAP.y };
  const columns = Math.max(1, Math.min(orgs, Math.floor((width - 2 * MARGIN.x) / step.x)));
  const left = Math.max(GAP.x, Math.round((width - columns * step.x) / 2 + GAP.x * 0.75));
  return {
    root: { x: left + ((columns - 1) * step.x) / 2, y: MARGIN.y },
    orgs: Array.from({ length: orgs }, (_, index) => ({
      x: left + (index % columns) * step.x,
      y: FIRST_ROW + Math.floor(index / columns) * step.y,
    })),
    columns,
  };
}

/** An SVG path into an org's left side: from the root's bottom, or on down the trunk from the org above. */
export function branch(from: Point, to: Point): string {
  const trunk = to.x - GAP.x / 2;
  const level = from.y + 20;
  const side = Math.sign(trunk - from.x) * BEND;
  const start =
    from.y > FIRST_ROW
      ? `M${trunk} ${from.y - BEND}`
      : `M${from.x} ${from.y}V${level - BEND}q0 ${BEND} ${side} ${BEND}H${trunk - side}q${side} 0 ${side} ${BEND}`;
  return `${start}V${to.y - BEND}q0 ${BEND} ${BEND} ${BEND}H${to.x}`;
}

/** From one node's right side to another's left. */
export function elbow(from: Point, to: Point): string {
  const middle = (from.x + to.x) / 2;
  const bend = Math.min(BEND, Math.abs(to.y - from.y) / 2);
  const down = Math.sign(to.y - from.y) * bend;
  return `M${from.x} ${from.y}H${middle - bend}q${bend} 0 ${bend} ${down}V${to.y - down}q0 ${down} ${bend} ${down}H${to.x}`;
}

/** From a node's bottom into the left side of one that is indented below it. */
export function hook(from: Point, to: Point): string {
  return `M${from.x} ${from.y}V${to.y - 4}q0 4 4 4H${to.x}`;
}

/** A graph of dependencies as a tree, from the top down. Each stands once, as near to the top as it can. */
export function outline(top: string, restsOn: Map<string, string[]>): { id: string; parent?: string; depth: number }[] {
  const parents = new Map<string, string | undefined>([[top, undefined]]);
  for (const id of parents.keys()) {
    for (const other of restsOn.get(id) ?? []) if (restsOn.has(other) && !parents.has(other)) parents.set(other, id);
  }
  const from = (id: string, depth: number): ReturnType<typeof outline> => [
    { id, parent: parents.get(id), depth },
    ...[...parents].flatMap(([child, parent]) => (parent === id ? from(child, depth + 1) : [])),
  ];
  return from(top, 0);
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
