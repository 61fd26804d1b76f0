import "@xyflow/react/base.css";
import "./graph.css";

import {
  BaseEdge,
  Panel,
  Position,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  type Edge,
  type EdgeProps,
  type NodeHandle,
} from "@xyflow/react";
import { useEffect, useEffectEvent, useMemo, useState, type FocusEvent, type ReactElement } from "react";

import type { Status } from "../api/types";
import { plural } from "../format";
import { worst, worstFirst } from "../states";
import { Button } from "../ui/Button";
import type { Selection } from "./address";
import { branch, GAP, layOut, MARGIN, NODE, panToShow } from "./layout";
import { OrgNode, type OrgNodeType } from "./OrgNode";

/** No org has this key. */
const ROOT = "*";
const NODE_TYPES = { org: OrgNode };
const EDGE_TYPES = { branch: Branch };
// Stated sizes and handles let a node that was never on the screen be placed and joined.
const ROOT_HANDLES = handles(Position.Bottom, NODE.width / 2, NODE.height);
const ORG_HANDLES = handles(Position.Left, 0, NODE.height / 2);

interface Props {
  status: Status;
  selection: Selection;
}

interface Size {
  width: number;
  height: number;
}

export function Graph(props: Props): ReactElement {
  const [frame, setFrame] = useState<HTMLElement | null>(null);
  const [size, setSize] = useState<Size>();
  useEffect(() => {
    if (!frame) return;
    const observer = new ResizeObserver(() => setSize({ width: frame.clientWidth, height: frame.clientHeight }));
    observer.observe(frame);
    return () => observer.disconnect();
  }, [frame]);
  return (
    <div className="graph" ref={setFrame}>
      <ReactFlowProvider>{size && <Canvas {...props} size={size} />}</ReactFlowProvider>
    </div>
  );
}

function Canvas({ status, selection: { org, state }, size }: Props & { size: Size }): ReactElement {
  const flow = useReactFlow();
  const [ready, setReady] = useState(false);
  const { nodes, edges, height } = useMemo(
    () => draw(status, { org, state }, size.width),
    [status, org, state, size.width],
  );

  function show(id: string): void {
    const place = nodes.find((node) => node.id === id)?.position;
    if (!place) return;
    const { x, y, zoom } = flow.getViewport();
    // Only nodes on the screen exist, so the next row has to show for Tab to reach it.
    const clearance = id === ROOT ? MARGIN.y : GAP.y + NODE.height / 2;
    void flow.setViewport({
      x: panToShow(x, { start: place.x * zoom, size: NODE.width * zoom, clearance: MARGIN.x }, size.width),
      y: panToShow(y, { start: place.y * zoom, size: NODE.height * zoom, clearance: clearance * zoom }, size.height),
      zoom,
    });
  }

  // A refresh leaves the view where it is; opening an org, by a link too, brings it into view.
  const showOpened = useEffectEvent(show);
  useEffect(() => {
    if (ready && org) showOpened(org);
  }, [ready, org]);

  function followKeyboard({ target }: FocusEvent<HTMLElement>): void {
    const node = target.closest<HTMLElement>(".node");
    if (node && target.matches(":focus-visible")) show(node.dataset.org ?? ROOT);
  }

  return (
    <ReactFlow
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      onInit={() => setReady(true)}
      onFocus={followKeyboard}
      translateExtent={[
        [0, 0],
        [size.width, Math.max(height + GAP.y, size.height)],
      ]}
      minZoom={0.5}
      maxZoom={1.5}
      onlyRenderVisibleElements
      panOnScroll
      panOnScrollSpeed={1}
      zoomOnDoubleClick={false}
      nodesDraggable={false}
      nodesConnectable={false}
      nodesFocusable={false}
      edgesFocusable={false}
      elementsSelectable={false}
      panActivationKeyCode={null}
      deleteKeyCode={null}
    >
      <Panel position="top-right" className="graph-tools">
        <Button look="quiet" icon="minus" title="Zoom out" onClick={() => void flow.zoomOut()} />
        <Button look="quiet" icon="plus" title="Zoom in" onClick={() => void flow.zoomIn()} />
        <Button
          look="quiet"
          icon="home"
          title="Back to the top"
          onClick={() => void flow.setViewport({ x: 0, y: 0, zoom: 1 })}
        />
      </Panel>
    </ReactFlow>
  );
}

function draw(
  status: Status,
  selection: Selection,
  width: number,
): { nodes: OrgNodeType[]; edges: Edge[]; height: number } {
  const orgs = worstFirst(status.orgs, worst, ({ org, title }) => title || org);
  const layout = layOut(orgs.length, width);
  const opened = (org?: string): Pick<OrgNodeType["data"], "org" | "open" | "listed"> =>
    org === selection.org ? { org, open: true, listed: selection.state } : { org, open: false };
  const root: OrgNodeType = {
    id: ROOT,
    type: "org",
    position: layout.root,
    handles: ROOT_HANDLES,
    ...NODE,
    data: {
      title: "All orgs",
      note: plural(orgs.length, "org"),
      counts: status.totals,
      ...opened(),
    },
  };
  const leaves = orgs.map((org, index): OrgNodeType => ({
    id: org.org,
    type: "org",
    position: layout.orgs[index]!,
    handles: ORG_HANDLES,
    ...NODE,
    data: {
      title: org.title || org.org,
      note: org.mode === "observe" ? "observe-only" : org.org,
      counts: org,
      ...opened(org.org),
    },
  }));
  // Edges that all began at the root would all cross the screen, and so all be drawn. Each goes on from the one above.
  const edges = orgs.map(({ org }, index): Edge => ({
    id: org,
    type: "branch",
    source: orgs[index - layout.columns]?.org ?? ROOT,
    target: org,
    domAttributes: { "aria-hidden": true },
  }));
  return { nodes: [root, ...leaves], edges, height: layout.height };
}

function handles(position: Position, x: number, y: number): NodeHandle[] {
  return (["source", "target"] as const).map((type) => ({ type, position, x, y, width: 0, height: 0 }));
}

function Branch({ sourceX, sourceY, targetX, targetY }: EdgeProps): ReactElement {
  return <BaseEdge path={branch({ x: sourceX, y: sourceY }, { x: targetX, y: targetY })} interactionWidth={0} />;
}
