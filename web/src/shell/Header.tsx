import { useEffect, useState } from "react";
import { useExplorer } from "../state/explorer";
import { recall, remember } from "../state/storage";
import { countOf } from "../text";
import { Icon } from "./Icon";
import { CopyButton, DiagnosticList, Some } from "./parts";

function ThemeButton() {
  const [theme, setTheme] = useState(() => recall("theme"));
  useEffect(() => {
    document.documentElement.style.colorScheme = theme ?? "";
  }, [theme]);
  const toggle = () => {
    const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    const next = dark ? "light" : "dark";
    remember("theme", next);
    setTheme(next);
  };
  return (
    <button className="button" onClick={toggle} aria-label="Switch between light and dark" title="Light or dark">
      <Icon name="theme" />
    </button>
  );
}

function Problems() {
  const diagnostics = useExplorer().overview.diagnostics.filter(({ severity }) => severity !== "note");
  if (diagnostics.length === 0) return null;
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  return (
    <>
      <button className={`button status ${errors ? "broken" : "warned"}`} popoverTarget="problems">
        <Icon name={errors ? "broken" : "warned"} />
        {errors ? countOf(errors, "error") : countOf(diagnostics.length, "warning")}
      </button>
      <div id="problems" popover="auto">
        <Some items={diagnostics} step={50}>
          {(some) => <DiagnosticList diagnostics={some} />}
        </Some>
      </div>
    </>
  );
}

export function Header() {
  const { overview, backend } = useExplorer();
  const counts = ["model", "seed", "source"]
    .map((kind) => ({ kind, count: overview.nodes.filter((node) => node.kind === kind).length }))
    .filter(({ count }) => count > 0);
  return (
    <header className="masthead">
      <a className="brand" href="#">
        <Icon name="mapped" />
        Headwater
      </a>
      <h1>{overview.project}</h1>
      {overview.dbt && <span className="chip">dbt</span>}
      {overview.target && <span className="chip">target {overview.target}</span>}
      {!backend.live && <span className="chip">offline copy</span>}
      <span className="muted grow">{counts.map(({ kind, count }) => countOf(count, kind)).join(" · ")}</span>
      <Problems />
      <CopyButton text={() => location.href} label="Copy link" icon="link" />
      <ThemeButton />
    </header>
  );
}
