import type { JSX } from "preact";

const CIRCLE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";

const PATHS = {
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  list: "M9 6h11M9 12h11M9 18h11M4 6h.5M4 12h.5M4 18h.5",
  plus: "M12 5v14M5 12h14",
  flag: "M5 21V4h13l-3 4.5 3 4.5H5",
  clock: `${CIRCLE}M12 7v5l3 2`,
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5L20 20",
  back: "M15 5l-7 7 7 7",
  check: "M5 12.5l4.5 4.5L19 7.5",
  done: `${CIRCLE}M8 12.5l3 3 5-6`,
  cross: `${CIRCLE}M9 9l6 6M15 9l-6 6`,
  question: `${CIRCLE}M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 .9-1 1.7M12 16.8v.2`,
  alert: `${CIRCLE}M12 7.5V13M12 16.3v.2`,
  pause: `${CIRCLE}M10 9v6M14 9v6`,
  stop: `${CIRCLE}M9.5 9.5h5v5h-5z`,
  circle: CIRCLE,
  spinner: "M12 3a9 9 0 1 1-9 9",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon ${name === "spinner" ? "spinning" : ""}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
