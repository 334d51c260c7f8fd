const PATHS = {
  model: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
  view: "M1.5 8s2.4-4.5 6.5-4.5S14.5 8 14.5 8 12.1 12.5 8 12.5 1.5 8 1.5 8zM8 6.3a1.7 1.7 0 1 0 0 3.4 1.7 1.7 0 0 0 0-3.4",
  source: "M3 4c0-2.6 10-2.6 10 0s-10 2.6-10 0v8c0 2.6 10 2.6 10 0V4M3 8c0 2.6 10 2.6 10 0",
  seed: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5M6.2 8.5h4M6.2 11h4",
  sink: "M8.5 3H3v10h5.5M7 8h7M11.5 5.5 14 8l-2.5 2.5",
  built: "M3 8.5 6.5 12 13 4.5",
  warned: "M8 2.5 14 13H2zM8 6.5v3M8 11.2v.1",
  failed: "M4 4l8 8M12 4l-8 8",
  blocked: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M4.2 4.2l7.6 7.6",
  rolled_back: "M5.5 3 2.5 6l3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H6",
  undelivered: "M1.5 8h8M7 5.5 9.5 8 7 10.5M13 3.5v9",
  broken: "M5.5 2h5L14 5.5v5L10.5 14h-5L2 10.5v-5zM8 5v3.5M8 11v.1",
  unbuilt: "M8 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8",
  mapped: "M2 4c6 0 4 4 12 4M2 12c6 0 4-4 12-4",
  test: "M8 2l5 2v4c0 3-2.2 5-5 6-2.8-1-5-3-5-6V4zM6 8l1.5 1.5 2.7-3",
  rows: "M2.5 4h11M4.5 8h7M6.5 12h3",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5 14 14",
  link: "M6.5 9.5l3-3M7 4.5l1-1a3.2 3.2 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.2 3.2 0 0 1 3.5 8l1-1",
  copy: "M5.5 5.5h8v8h-8zM3 10.5h-.5v-8h8V3",
  edit: "M2.5 13.5l.7-3.2L11 2.5 13.5 5l-7.8 7.8z",
  theme: "M13.5 9.5A6 6 0 1 1 6.5 2.5a5 5 0 0 0 7 7",
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
