import { Controls, type Node, type NodeProps, ReactFlow, type Viewport, ViewportPortal } from "@xyflow/react";
import { memo, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { FindRelation } from "../graph/follow";
import { BOX_WIDTH } from "../graph/layout";
import type { Scene } from "../graph/scene";
import { Empty } from "../shell/parts";
import { type CardProps, CardView } from "./CardView";
import { frame, MAX_ZOOM, MIN_ZOOM, type Size, stepped } from "./frame";
import { Legend, Lines } from "./Lines";
import { type Peek, Peeked } from "./Peeked";

/** Below this zoom no text can be read, so cards are drawn as plain blocks. */
const DISTANT_ZOOM = 0.22;

type CardNode = Node<Pick<CardProps, keyof CardProps>, "card">;

const NODE_TYPES = { card: memo(({ data }: NodeProps<CardNode>) => <CardView {...data} />) };

interface Props {
  scene: Scene;
  find: FindRelation;
  following: boolean;
  /** While a draft is shown, the models that it would break. */
  breaks?: ReadonlySet<string>;
  /** What the user chose to look at. The view moves when this changes, and stays put when only the facts do. */
  subject: string;
}

function useSize() {
  const element = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState<Size>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setSize(entry?.contentRect));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, size] as const;
}

export function Canvas({ scene, find, following, breaks, subject }: Props) {
  const [element, size] = useSize();
  const [peek, onPeek] = useState<Peek>();
  const [moved, setMoved] = useState<{ subject: string; viewport: Viewport }>();
  if (moved && moved.subject !== subject) setMoved(undefined);
  const framed = useMemo(() => size && frame(scene, size), [scene, size]);
  const viewport = moved?.viewport ?? framed;
  const distant = viewport !== undefined && viewport.zoom < DISTANT_ZOOM;

  const nodes = useMemo(
    () =>
      scene.cards.map((card): CardNode => {
        // With its size and its lack of handles given, React Flow need not draw a node to measure it.
        const box = { width: BOX_WIDTH, height: card.height };
        const data = {
          card,
          draft: breaks !== undefined && card.selected,
          breaks: breaks?.has(card.id) ?? false,
          distant,
          onPeek,
        };
        return { id: card.id, type: "card", position: card, ...box, measured: box, handles: [], data };
      }),
    [scene, breaks, distant],
  );

  return (
    <div
      className={distant ? "canvas far" : "canvas"}
      ref={element}
      role="group"
      aria-label="Cards: the arrow keys move them, and + and - zoom"
      tabIndex={0}
      onKeyDown={(event) => {
        const next =
          viewport && size && !event.ctrlKey && !event.metaKey && !event.altKey && stepped(viewport, event.key, size);
        if (!next) return;
        event.preventDefault();
        setMoved({ subject, viewport: next });
      }}
    >
      {viewport && (
        <ReactFlow
          nodes={nodes}
          nodeTypes={NODE_TYPES}
          viewport={viewport}
          onViewportChange={(next) => {
            const same = next.x === viewport.x && next.y === viewport.y && next.zoom === viewport.zoom;
            if (!same) setMoved({ subject, viewport: next });
          }}
          minZoom={MIN_ZOOM}
          maxZoom={MAX_ZOOM}
          onlyRenderVisibleElements
          nodesDraggable={false}
          nodesConnectable={false}
          nodesFocusable={false}
          elementsSelectable={false}
          zoomOnDoubleClick={false}
          deleteKeyCode={null}
          panActivationKeyCode={null}
        >
          <ViewportPortal>
            <Lines lines={scene.lines} following={following} />
          </ViewportPortal>
          <Controls showInteractive={false} position="top-right" orientation="horizontal" />
        </ReactFlow>
      )}
      {scene.cards.length === 0 && <Empty>Nothing to draw.</Empty>}
      {following && <Legend />}
      {peek && nodes.some(({ id }) => id === peek.name) && <Peeked key={peek.name} peek={peek} find={find} />}
    </div>
  );
}
