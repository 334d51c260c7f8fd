import { useCallback, useEffect, useMemo } from "react";
import type { Backend } from "../api/backend";
import type { Revision } from "../api/documents";
import { RelationStore } from "../api/relationStore";
import { ExplorerContext, statusesOf } from "../state/explorer";
import { useResource } from "../state/resource";
import { useRevision } from "../state/revision";
import { Header } from "./Header";
import { Empty, Problem } from "./parts";
import { Workspace } from "./Workspace";

function Project({ backend, revision }: { backend: Backend; revision: Revision }) {
  const loadProject = useCallback(async () => {
    const overview = await backend.overview();
    const saved = new Set(overview.nodes.map(({ name }) => name));
    return { overview, store: new RelationStore(backend, (name) => saved.has(name)) };
  }, [backend]);
  const loadRuns = useCallback(() => backend.latestRuns(), [backend]);
  const project = useResource(loadProject, revision.project);
  const runs = useResource(loadRuns, revision.lake);
  const explorer = useMemo(() => {
    if (!project.value) return null;
    const statuses = statusesOf(project.value.overview, runs.value);
    return { ...project.value, backend, statuses, revision: `${revision.project} ${revision.lake}` };
  }, [backend, project.value, runs.value, revision]);

  const name = explorer?.overview.project;
  useEffect(() => {
    if (name) document.title = `${name} · Headwater`;
  }, [name]);

  if (!explorer) return project.error ? <Problem text={project.error} /> : <Empty>Reading the project…</Empty>;
  return (
    <ExplorerContext value={explorer}>
      <Header />
      <Problem text={project.error ?? runs.error} />
      <Workspace revision={revision.project} />
    </ExplorerContext>
  );
}

export function App({ backend }: { backend: Backend }) {
  const revision = useRevision(backend);
  return (
    <>
      <Problem text={revision.error} />
      {revision.value && <Project backend={backend} revision={revision.value} />}
    </>
  );
}
