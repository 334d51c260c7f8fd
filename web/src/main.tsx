import "@xyflow/react/dist/base.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/canvas.css";
import "./styles/panel.css";
import { createRoot } from "react-dom/client";
import { embeddedBackend } from "./api/embedded";
import { serverBackend } from "./api/server";
import { App } from "./shell/App";

const data = document.getElementById("project-data")?.textContent;
const root = document.getElementById("root");
if (root) createRoot(root).render(<App backend={data ? embeddedBackend(data) : serverBackend()} />);
