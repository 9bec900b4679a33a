// Measuring on lines that are short enough to count as flat.

const METRES_IN_A_DEGREE = 111_320;

export function lengthOf(points) {
  return steps(points).reduce((sum, { length }) => sum + length, 0);
}

/** From the first point to the last, in degrees clockwise from north. */
export function bearingOf(points) {
  const [east, north] = offset(points[0], points.at(-1));
  return ((Math.atan2(east, north) * 180) / Math.PI + 360) % 360;
}

/** The point halfway along a line, which may have only one. */
export function middleOf(points) {
  let left = lengthOf(points) / 2;
  for (const [at, { from, length }] of steps(points).entries()) {
    const towards = (degrees, axis) => degrees + ((points[at + 1][axis] - degrees) * left) / length;
    if (left < length) return from.map(towards);
    left -= length;
  }
  return points[0];
}

/** The share of a line's length at which it comes nearest to a point. */
export function shareNearest(points, point) {
  let [travelled, least, best] = [0, Infinity, 0];
  for (const { from, east, north, length } of steps(points)) {
    const [x, y] = offset(from, point);
    const share = Math.min(Math.max((x * east + y * north) / (length ** 2 || 1), 0), 1);
    const apart = Math.hypot(x - share * east, y - share * north);
    if (apart < least) [least, best] = [apart, travelled + share * length];
    travelled += length;
  }
  return best / (travelled || 1);
}

function steps(points) {
  return points.slice(1).map((to, at) => {
    const [east, north] = offset(points[at], to);
    return { from: points[at], east, north, length: Math.hypot(east, north) };
  });
}

/** In metres east and north. */
function offset([lon, lat], [toLon, toLat]) {
  const east = (((toLon - lon + 540) % 360) - 180) * Math.cos((lat * Math.PI) / 180);
  return [east * METRES_IN_A_DEGREE, (toLat - lat) * METRES_IN_A_DEGREE];
}
