// A browser may refuse storage, as in a sandboxed frame. The explorer then only forgets between pages.

export function recall(key: string): string | null {
  try {
    return localStorage.getItem(`headwater.${key}`);
  } catch {
    return null;
  }
}

export function remember(key: string, value: string): void {
  try {
    localStorage.setItem(`headwater.${key}`, value);
  } catch {
    return;
  }
}
