import "@xyflow/react/base.css";
import "./graph.css";

import { BaseEdge, ReactFlow, ReactFlowProvider, useReactFlow, type EdgeProps } from "@xyflow/react";
import { useEffect, useEffectEvent, useMemo, useRef, useState, type FocusEvent, type ReactElement } from "react";

import { Button } from "../ui/Button";
import { draw, type Drawing, type Drawn, type Scene } from "./draw";
import { GAP, MARGIN, NODE, panToShow } from "./layout";
import { CategoryNode, FoldNode, ItemNode, OrgNode } from "./Nodes";

const NODE_TYPES = { org: OrgNode, category: CategoryNode, fold: FoldNode, item: ItemNode };
const EDGE_TYPES = { line: Line };

interface Size {
  width: number;
  height: number;
}

export function Graph({ scene }: { scene: Scene }): ReactElement {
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
      <ReactFlowProvider>{size && <Canvas scene={scene} size={size} />}</ReactFlowProvider>
    </div>
  );
}

function bounds(nodes: Drawn[]): { left: number; top: number; right: number; bottom: number } {
  return {
    left: Math.min(...nodes.map(({ position }) => position.x)),
    top: Math.min(...nodes.map(({ position }) => position.y)),
    right: Math.max(...nodes.map(({ position, width = 0 }) => position.x + width)),
    bottom: Math.max(...nodes.map(({ position, height = 0 }) => position.y + height)),
  };
}

function Canvas({ scene, size }: { scene: Scene; size: Size }): ReactElement {
  const flow = useReactFlow();
  const [ready, setReady] = useState(false);
  const { nodes, edges } = useMemo(() => draw(scene, size.width), [scene, size.width]);
  const whole = useMemo(() => bounds(nodes), [nodes]);

  function show(some: Drawn[], clearance: number): void {
    const { x, y, zoom } = flow.getViewport();
    const { left, top, right, bottom } = bounds(some);
    const across = panToShow(x, { start: left * zoom, size: (right - left) * zoom, clearance: MARGIN.x }, size.width);
    const down = panToShow(y, { start: top * zoom, size: (bottom - top) * zoom, clearance }, size.height);
    const lowest = size.height - (whole.bottom + NODE.height) * zoom;
    void flow.setViewport({ x: Math.min(0, across), y: Math.min(0, Math.max(lowest, down)), zoom });
  }

  // A refresh leaves the view where it is. Opening an org or an item, by a link too, brings it into view.
  const { org, app, impact, q, having } = scene.view;
  const opened = nodes.filter(({ id, type }) => id === org || type === "category" || type === "item");
  const wasOpen = useRef<string>(undefined);
  const showOpened = useEffectEvent(() => {
    const own = nodes.filter(({ id }) => id === (org ?? wasOpen.current));
    // Between the grid and the column every org moves, so the eye gets a fixed place to find this one.
    const hasMoved = !org || !wasOpen.current;
    wasOpen.current = org;
    if (own.length === 0) return;
    if (hasMoved) show(own, (size.height - NODE.height) / 2);
    if (org) show(opened, MARGIN.y);
    // In a window too low for all of that, the org itself matters most.
    show(own, MARGIN.y);
  });
  const toTop = useEffectEvent(() => void flow.setViewport({ ...flow.getViewport(), x: 0, y: 0 }));
  useEffect(() => toTop(), [app, impact, q, having]);
  const [hasKinds, item] = [Boolean(scene.kinds), scene.plucked?.[0]?.resource.id];
  useEffect(() => {
    if (ready) showOpened();
  }, [ready, org, hasKinds, item, app, impact]);

  function followKeyboard({ target }: FocusEvent<HTMLElement>): void {
    const id = target.closest<HTMLElement>(".react-flow__node")?.dataset.id;
    // Only nodes on the screen exist, so the next row has to show for Tab to reach it.
    if (id && target.matches(":focus-visible"))
      show(
        nodes.filter((node) => node.id === id),
        GAP.y + NODE.height / 2,
      );
  }

  return (
    <>
      <div className="graph-tools">
        <Button look="quiet" icon="minus" title="Zoom out" onClick={() => void flow.zoomOut()} />
        <Button look="quiet" icon="plus" title="Zoom in" onClick={() => void flow.zoomIn()} />
        <Button
          look="quiet"
          icon="home"
          title="Back to the top"
          onClick={() => void flow.setViewport({ x: 0, y: 0, zoom: 1 })}
        />
      </div>
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        onInit={() => setReady(true)}
        onFocus={followKeyboard}
        translateExtent={[
          [0, 0],
          [Math.max(whole.right + MARGIN.x, size.width), Math.max(whole.bottom + NODE.height, size.height)],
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
      />
    </>
  );
}

function Line({ data }: EdgeProps<Drawing["edges"][number]>): ReactElement {
  return <BaseEdge path={data!.path} interactionWidth={0} />;
}
