import { workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

export async function activate(): Promise<void> {
  const settings = workspace.getConfiguration("headwater");
  client = new LanguageClient(
    "headwater",
    "Headwater",
    { command: settings.get("path", "headwater"), args: ["lsp", ...settings.get<string[]>("arguments", [])] },
    // By name and not by language, since other extensions claim SQL files for languages of their own.
    { documentSelector: [{ scheme: "file", pattern: "**/*.{sql,yml,yaml,py,ts,sh}" }] },
  );
  await client.start();
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
