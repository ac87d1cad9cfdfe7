// A ray tracer for chess scenes whose bodies are signed distance fields. The same source builds
// with nvcc for a GPU and as plain C++ for a CPU. The structs mirror the records in tracer.py.

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define INLINE __device__ __forceinline__
#define LOWEST_BIT(mask) (__ffsll(mask) - 1)
#else
#define INLINE static inline
#define LOWEST_BIT(mask) __builtin_ctzll(mask)
#endif

constexpr int MAX_BODIES = 64, MATERIALS = 13, LIGHTS = 3, BANDS = 32, RAYS_PER_PIXEL = 2;
constexpr int TEXTURE_SIZE = 512, STENCIL_SIZE = 1344, TABLE = 0, LIGHT_SQUARE = 4, DARK_SQUARE = 5;
constexpr float TEXTURE_MEAN = 100, STENCIL_SCALE = 96, STENCIL_MARGIN = 3, WHITE_LEVEL = 4096;
constexpr float TALLEST_PIECE = 3, FAR = 1e4f;

struct Vec3 { float x, y, z; };
struct Affine { Vec3 x, y, z, origin; };
struct Light { Vec3 position, colour; float softness; };
struct Material { Vec3 colour; int texture; float grain, scale_u, scale_v, shift, gloss, shininess, metal, glow; };
struct Body {
    Affine to_voxel;
    Vec3 last, pitch, low, high, bulge, trim_normal;
    float trim_level, unit, penumbra, brightness;
    int first_voxel, material, trim_material, label;
};
struct Scene {
    // For each half-square band of x and of y, the bodies that start before its end and end after its start.
    uint64_t started[2][BANDS], unfinished[2][BANDS];
    Affine rays;  // from (column, row, 1) to a direction, starting at `origin`
    Affine board_transform;  // from the world to the printed board
    Vec3 ambient, ripple;
    float unevenness, seed;
    int stencil;
    Light lights[LIGHTS];
    Material materials[MATERIALS];
    Body bodies[MAX_BODIES];
};
struct World { const Scene& scene; const int16_t* voxels; const uint8_t *stencils, *textures; };

INLINE Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
INLINE Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
INLINE Vec3 operator*(Vec3 a, Vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
INLINE Vec3 operator*(Vec3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
INLINE Vec3 grey(float s) { return {s, s, s}; }
INLINE float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
INLINE Vec3 normalise(Vec3 a) { return a * (1 / sqrtf(dot(a, a) + 1e-20f)); }
INLINE float clamp(float a, float low, float high) { return fminf(fmaxf(a, low), high); }
template <class T> INLINE T mix(T a, T b, float t) { return a + (b - a) * t; }
INLINE float smoothstep(float t) {
    t = clamp(t, 0, 1);
    return t * t * (3 - 2 * t);
}
INLINE Vec3 apply_linear(const Affine& m, Vec3 p) { return m.x * p.x + m.y * p.y + m.z * p.z; }
INLINE Vec3 apply_affine(const Affine& m, Vec3 p) { return apply_linear(m, p) + m.origin; }

INLINE float hash_to_unit(int a, int b) {
    uint32_t h = a * 0x9e3779b1u + b * 0x85ebca77u;
    h = (h ^ h >> 15) * 0x2c1b3c6du;
    return (h ^ h >> 13) % 4096 / 4096.0f;
}

// Geometry

INLINE float sample_distance(const World& w, const Body& body, Vec3 voxel) {
    float rise = clamp(voxel.z / body.last.z, 0, 1);
    float squeeze = 1 + rise * (body.bulge.x + rise * (body.bulge.y + rise * body.bulge.z));
    voxel.x = (voxel.x - body.last.x / 2) * squeeze + body.last.x / 2;
    voxel.y = (voxel.y - body.last.y / 2) * squeeze + body.last.y / 2;
    Vec3 at = {clamp(voxel.x, 0, body.last.x - 0.01f), clamp(voxel.y, 0, body.last.y - 0.01f),
            clamp(voxel.z, 0, body.last.z - 0.01f)};
    int x = at.x, y = at.y, z = at.z, row = body.last.x + 1, slice = row * int(body.last.y + 1);
    const int16_t* v = w.voxels + body.first_voxel + z * slice + y * row + x;
    float fx = at.x - x, fy = at.y - y;
    float below = mix(mix<float>(v[0], v[1], fx), mix<float>(v[row], v[row + 1], fx), fy);
    v += slice;
    float above = mix(mix<float>(v[0], v[1], fx), mix<float>(v[row], v[row + 1], fx), fy);
    float stored = mix(below, above, at.z - z) * body.unit;
    Vec3 beyond = (voxel - at) * body.pitch;
    float outside = dot(beyond, beyond);
    return outside > 0 ? sqrtf(outside + stored * stored + stored * sqrtf(outside)) : stored;
}

INLINE int find_band(float at) { return int(clamp((at + 4) * 2, 0, BANDS - 1)); }

INLINE uint64_t find_bodies_in_box(const Scene& s, Vec3 a, Vec3 b) {
    return s.started[0][find_band(fmaxf(a.x, b.x))] & s.unfinished[0][find_band(fminf(a.x, b.x))] &
           s.started[1][find_band(fmaxf(a.y, b.y))] & s.unfinished[1][find_band(fminf(a.y, b.y))];
}

INLINE uint64_t find_bodies_along_ray(const Scene& s, Vec3 from, Vec3 ray) {
    float climb = copysignf(fmaxf(fabsf(ray.z), 1e-3f), ray.z);
    float top = fmaxf((TALLEST_PIECE - from.z) / climb, 0), bottom = fmaxf(-from.z / climb, 0);
    return find_bodies_in_box(s, from + ray * top, from + ray * bottom);
}

INLINE bool intersect_box(const Body& body, float padding, Vec3 from, Vec3 inverse, float& enter, float& leave) {
    Vec3 a = (body.low - grey(padding) - from) * inverse, b = (body.high + grey(padding) - from) * inverse;
    enter = fmaxf(fmaxf(fminf(a.x, b.x), fminf(a.y, b.y)), fmaxf(fminf(a.z, b.z), enter));
    leave = fminf(fminf(fmaxf(a.x, b.x), fmaxf(a.y, b.y)), fminf(fmaxf(a.z, b.z), leave));
    return enter < leave;
}

INLINE Vec3 reciprocal(Vec3 a) { return {1 / (a.x + 1e-9f), 1 / (a.y + 1e-9f), 1 / (a.z + 1e-9f)}; }

// Returns the index of the first body closer than `nearest`, or -1, and lowers `nearest` to its distance.
INLINE int find_first_hit(const World& w, Vec3 from, Vec3 ray, float& nearest) {
    int hit = -1;
    Vec3 inverse = reciprocal(ray);
    for (uint64_t remaining = find_bodies_along_ray(w.scene, from, ray); remaining; remaining &= remaining - 1) {
        const Body& body = w.scene.bodies[LOWEST_BIT(remaining)];
        float t = 0, leave = nearest;
        if (!intersect_box(body, 0, from, inverse, t, leave)) continue;
        Vec3 start = apply_affine(body.to_voxel, from), direction = apply_linear(body.to_voxel, ray);
        for (int step = 0; step < 80 && t < leave; step++) {
            float gap = sample_distance(w, body, start + direction * t);
            t += gap < 0.002f ? gap : fmaxf(gap, 0.008f);
            if (gap < 0.002f) {
                nearest = t;
                hit = LOWEST_BIT(remaining);
                break;
            }
        }
    }
    return hit;
}

INLINE Vec3 compute_normal(const World& w, const Body& body, Vec3 p) {
    float h = 0.45f * fmaxf(body.pitch.x, body.pitch.y);
    Vec3 sum = {0, 0, 0};
    for (int i = 0; i < 4; i++) {
        Vec3 corner = {i & 1 ? 1.0f : -1.0f, i & 2 ? 1.0f : -1.0f, i == 0 || i == 3 ? 1.0f : -1.0f};
        sum = sum + corner * sample_distance(w, body, apply_affine(body.to_voxel, p + corner * h));
    }
    return normalise(sum);
}

// Light

// Returns the fraction of a light that is visible from p. A near miss gives a penumbra.
INLINE float compute_light_visibility(const World& w, Vec3 p, Vec3 ray, float softness) {
    float visibility = 1;
    Vec3 inverse = reciprocal(ray);
    for (uint64_t remaining = find_bodies_along_ray(w.scene, p,
        ray); remaining && visibility > 0.02f; remaining &= remaining - 1) {
        const Body& body = w.scene.bodies[LOWEST_BIT(remaining)];
        float t = 0.03f, leave = 30, min_ratio = 1;
        if (!intersect_box(body, body.penumbra, p, inverse, t, leave)) continue;
        Vec3 start = apply_affine(body.to_voxel, p), direction = apply_linear(body.to_voxel, ray);
        for (int step = 0; step < 28 && t < leave && min_ratio > -1; step++) {
            float gap = sample_distance(w, body, start + direction * t), width = fminf(softness * t, body.penumbra);
            min_ratio = fminf(min_ratio, gap / width);
            t += fmaxf(fabsf(gap), 0.025f + 0.4f * width);
        }
        visibility *= smoothstep(0.5f + 0.5f * min_ratio);
    }
    return visibility;
}

// Returns the fraction of the ambient light that reaches p.
INLINE float compute_ambient_visibility(const World& w, Vec3 p, Vec3 normal) {
    uint64_t near = find_bodies_in_box(w.scene, p - grey(0.2f), p + grey(0.2f));
    float occlusion = 0, radius = 0.035f;
    for (int i = 0; i < 4; i++, radius *= 2.1f) {
        Vec3 probe = p + normal * radius;
        float clearance = radius;
        for (uint64_t remaining = near; remaining; remaining &= remaining - 1) {
            const Body& body = w.scene.bodies[LOWEST_BIT(remaining)];
            clearance = fminf(clearance, 1.15f * sample_distance(w, body, apply_affine(body.to_voxel, probe)));
        }
        occlusion += 0.27f * fminf(1 - clearance / radius, 1.2f);
    }
    return clamp(1 - occlusion, 0.05f, 1);
}

// Surfaces

INLINE Vec3 read_texel(const uint8_t* at) { return {float(at[0]), float(at[1]), float(at[2])}; }
INLINE float wrap_mirrored(float at) { return fabsf(at - 2 * floorf(at / 2) - 1) * (TEXTURE_SIZE - 1.01f); }

INLINE Vec3 sample_texture(const World& w, const Material& m, float u, float v) {
    u = wrap_mirrored(u * m.scale_u + m.shift);
    v = wrap_mirrored(v * m.scale_v + 7 * m.shift);
    int x = u, y = v, row = 3 * TEXTURE_SIZE;
    const uint8_t* at = w.textures + (m.texture * TEXTURE_SIZE + y) * row + 3 * x;
    Vec3 pattern = mix(mix(read_texel(at), read_texel(at + 3), u - x), mix(read_texel(at + row),
        read_texel(at + row + 3), u - x), v - y);
    return m.colour * mix(grey(1), pattern * (1 / TEXTURE_MEAN), m.grain);
}

// Maps p to board coordinates, with the ripple of a vinyl board and the error of corner detection.
INLINE Vec3 to_board_point(const Scene& s, Vec3 p) {
    float wave = s.ripple.x * sinf(p.x * s.ripple.y + p.y * s.ripple.z + s.seed);
    return apply_affine(s.board_transform, {p.x + 0.3f * wave, p.y + wave, p.x * p.y});
}

INLINE int find_surface(const World& w, Vec3 board_point) {
    int x = clamp((board_point.x + STENCIL_MARGIN) * STENCIL_SCALE, 0, STENCIL_SIZE - 1);
    int y = clamp((board_point.y + STENCIL_MARGIN) * STENCIL_SCALE, 0, STENCIL_SIZE - 1);
    return w.stencils[(w.scene.stencil * STENCIL_SIZE + y) * STENCIL_SIZE + x];
}

INLINE Vec3 sample_table_colour(const World& w, Vec3 p, Vec3 board_point, int region) {
    const Material& m = w.scene.materials[region];
    if (region == TABLE) return sample_texture(w, m, p.x, p.y);  // the table does not move with the board
    if (region != LIGHT_SQUARE && region != DARK_SQUARE) return sample_texture(w, m, board_point.x, board_point.y);
    // Each square of a wooden board is cut from another part of the veneer.
    float cut = hash_to_unit(int(board_point.x) * 8 + int(board_point.y), w.scene.seed * 1000);
    return sample_texture(w, m, board_point.x + 40 * cut,
        board_point.y + 70 * cut) * (1 + w.scene.unevenness * (2 * cut - 1));
}

// Returns the light that a glossy surface reflects: the board below, or a room with bright patches above.
INLINE Vec3 sample_environment(const World& w, Vec3 p, Vec3 ray, Vec3 board) {
    const Scene& s = w.scene;
    if (ray.z < 0) {
        Vec3 below = s.materials[find_surface(w, to_board_point(s, p - ray * (p.z / fminf(ray.z, -0.05f))))].colour;
        return mix(board, below, 0.7f) * 0.85f;
    }
    float patch = sinf(4 * ray.x + s.seed) * sinf(5 * ray.y + 3 * s.seed) * sinf(4 * ray.z + 5 * s.seed);
    return s.ambient * (0.55f + 6 * smoothstep(4 * patch - 1.3f));
}

INLINE Vec3 trace_ray(const World& w, Vec3 ray, int& label) {
    const Scene& s = w.scene;
    Vec3 eye = s.rays.origin, normal = {0, 0, 1}, colour;
    float t = ray.z < -1e-3f ? -eye.z / ray.z : FAR;
    int hit = find_first_hit(w, eye, ray, t), material;
    label = hit < 0 ? 0 : s.bodies[hit].label;
    if (t >= FAR) return s.materials[0].colour;
    Vec3 p = eye + ray * t;
    if (hit < 0) {
        Vec3 board_point = to_board_point(s, p);
        material = find_surface(w, board_point);
        colour = sample_table_colour(w, p, board_point, material);
        float slope = s.ripple.x * cosf(p.x * s.ripple.y + p.y * s.ripple.z + s.seed);
        normal = normalise({slope * s.ripple.y, slope * s.ripple.z, 1});
    } else {
        const Body& body = s.bodies[hit];
        material = dot(body.trim_normal, p) > body.trim_level ? body.trim_material : body.material;
        colour = sample_texture(w, s.materials[material], p.x + 0.25f * p.z, p.y + 0.3f * p.z) * body.brightness;
        normal = compute_normal(w, body, p);
    }
    const Material& m = s.materials[material];
    Vec3 board = (s.materials[LIGHT_SQUARE].colour + s.materials[DARK_SQUARE].colour) * 0.5f;
    Vec3 lifted = p + normal * (hit < 0 ? 0 : 0.6f * s.bodies[hit].pitch.x);
    float facing = clamp(-dot(normal, ray), 0, 1), grazing = (1 - facing) * (1 - facing);
    Vec3 reflectance = mix(grey(m.gloss * (0.04f + 0.5f * grazing * grazing)), colour, m.metal);

    // A light material interreflects within its concavities, which saturates their colour.
    float open = compute_ambient_visibility(w, p, normal), passed = 0.85f * (1 - open);
    Vec3 ambient_gain = reciprocal(grey(1) - Vec3{fminf(colour.x, 1), fminf(colour.y, 1), fminf(colour.z,
        1)} * passed) * open;
    Vec3 diffuse = mix(board * 0.8f, s.ambient, 0.5f + 0.5f * normal.z) * ambient_gain, specular = {0, 0, 0};
    for (const Light& light : s.lights) {
        if (light.colour.y <= 0) continue;
        Vec3 towards = normalise(light.position - p);
        float slant = dot(normal, towards);
        float visibility = slant > -0.1f ? compute_light_visibility(w, lifted, towards, light.softness) : 0;
        // Subsurface scattering in ivory, boxwood and skin softens their shading.
        Vec3 glow = colour * ambient_gain * (0.55f + 0.35f * slant);
        diffuse = diffuse + light.colour * mix(grey(fmaxf(slant, 0) * visibility), glow, m.glow);
        float sharpness = 1 / (1 / m.shininess + 0.1f * light.softness * light.softness);
        float lobe = powf(fmaxf(dot(normal, normalise(towards - ray)), 1e-4f), sharpness) * (sharpness + 8) / 8;
        specular = specular + light.colour * (lobe * fmaxf(slant, 0) * visibility);
    }
    Vec3 bounce = ray + normal * (2 * facing), reflected_light = sample_environment(w, p, bounce, board) * open;
    if (hit < 0 && m.shininess > 60) {
        float hit_distance = 2;
        int other = find_first_hit(w, p + normal * 0.01f, bounce, hit_distance);
        if (other >= 0)
            reflected_light = mix(s.materials[s.bodies[other].material].colour, reflected_light, hit_distance / 2);
    }
    return colour * diffuse * (1 - 0.7f * m.metal) + reflectance * (specular + reflected_light);
}

// Writes linear blue, green and red, and the label, as four planes.
INLINE void render_pixel(const World& w, const Affine& view, int x, int y, int width, int height,
    const uint8_t* ray_counts,
                       int16_t* planes) {
    int rays = ray_counts ? ray_counts[y * width + x] : RAYS_PER_PIXEL;
    if (!rays) return;
    Vec3 sum = {0, 0, 0};
    int label;
    for (int i = 0; i < rays; i++) {
        float jitter = (i + 0.5f) / rays - 0.5f;
        Vec3 pixel = {x + jitter, y + jitter, 1};
        Vec3 light = trace_ray(w, normalise(apply_linear(view, pixel)), label);
        sum = sum + Vec3{clamp(light.x, 0, 7), clamp(light.y, 0, 7), clamp(light.z, 0, 7)};
    }
    sum = sum * (WHITE_LEVEL / rays);
    int16_t* at = planes + y * width + x;
    int plane = width * height;
    at[0] = sum.x;
    at[plane] = sum.y;
    at[2 * plane] = sum.z;
    at[3 * plane] = label;
}

struct Job {
    const Scene* scenes;
    const int16_t* voxels;
    const uint8_t *stencils, *textures;
    int16_t* images;
    const uint8_t* ray_counts;  // rays for each pixel, or null for RAYS_PER_PIXEL
    const Affine* views;    // replaces Scene::rays for each image, apart from its origin, or null
    int64_t count, views_per_scene, width, height;
};

#ifdef __CUDACC__
__global__ void __launch_bounds__(128, 5) render_kernel(Job job) {
    __shared__ Scene scene;
    const int* source = (const int*)(job.scenes + blockIdx.z / job.views_per_scene);
    for (int i = threadIdx.y * 8 + threadIdx.x; i < sizeof(Scene) / sizeof(int); i += 128)
        ((int*)&scene)[i] = source[i];
    __syncthreads();
    int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    if (x < job.width && y < job.height)
        render_pixel({scene, job.voxels, job.stencils, job.textures}, job.views ? job.views[blockIdx.z] : scene.rays,
                   x, y, job.width, job.height, job.ray_counts, job.images + blockIdx.z * 4 * job.width * job.height);
}

// Runs on the default stream, as PyTorch does.
extern "C" int render_images(const Job* job) {
    render_kernel<<<dim3((job->width + 7) / 8, (job->height + 15) / 16, job->count), dim3(8, 16)>>>(*job);
    return cudaGetLastError();
}
#else
extern "C" int render_images(const Job* job) {
    for (int i = 0; i < job->count; i++) {
        World w = {job->scenes[i / job->views_per_scene], job->voxels, job->stencils, job->textures};
        const Affine& view = job->views ? job->views[i] : w.scene.rays;
#pragma omp parallel for schedule(dynamic)
        for (int y = 0; y < job->height; y++)
            for (int x = 0; x < job->width; x++)
                render_pixel(w, view, x, y, job->width, job->height, job->ray_counts,
                           job->images + i * 4 * job->width * job->height);
    }
    return 0;
}
#endif

extern "C" int get_scene_size() { return sizeof(Scene); }
