// SPDX-License-Identifier: MIT
/* Draws heat: resident memory down in order of address, with the holes left out, and time across. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "../common/escape.h"
#include "../common/format.h"
#include "heat.h"

#define NR_BANDS	200
#define BAND_HEIGHT	3
#define CELL_WIDTH	24
#define LEFT		130
#define TOP		50
#define LINE_HEIGHT	14
#define RIGHT		(LEFT + PROFILE_MOMENTS * CELL_WIDTH)
#define BOTTOM		(TOP + NR_BANDS * BAND_HEIGHT)
#define WIDTH		(RIGHT + 330)
#define HEIGHT		(BOTTOM + 80)

/* The colours span this many powers of ten below the hottest cell. */
#define DECADES		4

/* The mean rate in each of the equal parts of resident memory at each moment, and the highest. */
struct cells {
	double rates[NR_BANDS][PROFILE_MOMENTS];
	double hottest;
};

static void fill_cells(struct cells *cells, const struct heat *heat)
{
	const struct profile *profile = &heat->profile;
	double top = 0;

	for (const struct heat_extent *extent = profile->extents; extent < profile->extents + profile->count; extent++) {
		double bottom = top + (double)extent->len * NR_BANDS / (double)heat->total.resident;

		for (size_t band = (size_t)top; band < NR_BANDS && (double)band < bottom; band++)
			for (unsigned int moment = 0; moment < PROFILE_MOMENTS; moment++)
				cells->rates[band][moment] += rate_at(profile, extent, moment) *
							      (fmin(bottom, (double)band + 1) - fmax(top, (double)band));
		top = bottom;
	}
	for (size_t band = 0; band < NR_BANDS; band++)
		for (size_t moment = 0; moment < PROFILE_MOMENTS; moment++)
			cells->hottest = fmax(cells->hottest, cells->rates[band][moment]);
}

/* From pale yellow for a @warmth of 0 to dark red for 1. Lightness alone tells them apart too. */
static void draw_cell(size_t x, size_t y, int height, double warmth)
{
	printf("<rect x='%zu' y='%zu' width='%d' height='%d' fill='hsl(%.0f,90%%,%.0f%%)'/>\n", x, y, CELL_WIDTH, height,
	       55 * (1 - warmth), 90 - 65 * warmth);
}

static void draw_cells(const struct cells *cells)
{
	printf("<g shape-rendering='crispEdges'>\n<rect x='%d' y='%d' width='%d' height='%d' fill='#e4e9f0'/>\n", LEFT, TOP,
	       RIGHT - LEFT, BOTTOM - TOP);
	for (size_t band = 0; band < NR_BANDS; band++)
		for (size_t moment = 0; moment < PROFILE_MOMENTS; moment++)
			if (cells->rates[band][moment] > 0)
				draw_cell(LEFT + moment * CELL_WIDTH, TOP + band * BAND_HEIGHT, BAND_HEIGHT,
					  fmax(0, 1 + log10(cells->rates[band][moment] / cells->hottest) / DECADES));
	puts("</g>");
}

/* Names each mapping that is tall enough for a line of text. */
static void draw_mappings(const struct heat *heat)
{
	const struct profile *profile = &heat->profile;
	const struct mapping *previous = NULL;
	double scale = (BOTTOM - TOP) / (double)heat->total.resident, y = TOP;
	char size[FORMAT_SIZE];
	size_t index = 0;

	for (const struct heat_extent *extent = profile->extents; extent < profile->extents + profile->count; extent++) {
		const struct mapping *mapping = mapping_at(heat, extent->addr, &index);

		if (mapping && mapping != previous && (double)heat->of_mapping[index].resident * scale >= LINE_HEIGHT) {
			const char *slash = strrchr(mapping->name, '/');

			printf("<path d='M%d %.1fH%d' stroke='#555' stroke-width='0.5'/>\n", LEFT - 5, y, RIGHT + 5);
			printf("<text x='%d' y='%.1f' text-anchor='end'>%" PRIx64 "</text>\n", LEFT - 8, y + 11, mapping->start);
			printf("<text x='%d' y='%.1f'>%s, %.0f%% of accesses: ", RIGHT + 8, y + 11,
			       format_size(size, heat->of_mapping[index].resident), 100 * share_of(heat, &heat->of_mapping[index]));
			print_xml_text(stdout, slash ? slash + 1 : *mapping->name ? mapping->name : "[anon]");
			puts("</text>");
		}
		previous = mapping;
		y += (double)extent->len * scale;
	}
}

static void draw_scales(const struct heat *heat, double hottest)
{
	for (int moment = 0; moment < PROFILE_MOMENTS; moment += 4)
		printf("<text x='%d' y='%d' text-anchor='middle'>%.1f s</text>\n", LEFT + moment * CELL_WIDTH + CELL_WIDTH / 2,
		       BOTTOM + 16, heat->profile.times[moment]);

	printf("<text x='%d' y='%d'>%s</text>\n", LEFT, BOTTOM + 52, hottest ? "Accesses a second to each page:" : "No accesses");
	for (size_t decade = 0; hottest && decade <= DECADES; decade++) {
		size_t x = LEFT + 210 + decade * 90;

		draw_cell(x, BOTTOM + 41, LINE_HEIGHT, (double)decade / DECADES);
		printf("<text x='%zu' y='%d'>%.2g</text>\n", x + CELL_WIDTH + 4, BOTTOM + 52, hottest * pow(10, (double)decade - DECADES));
	}
}

void print_heat_svg(const struct heat *heat)
{
	static struct cells cells;
	char size[FORMAT_SIZE];

	fill_cells(&cells, heat);
	printf("<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='12'>\n", WIDTH, HEIGHT);
	printf("<rect width='100%%' height='100%%' fill='white'/>\n<text x='%d' y='30' font-size='16'>Heat of process %d (", LEFT,
	       heat->sample.process->pid);
	print_xml_text(stdout, heat->sample.process->name);
	printf("), %s resident</text>\n", format_size(size, heat->total.resident));
	draw_cells(&cells);
	draw_mappings(heat);
	draw_scales(heat, cells.hottest);
	puts("</svg>");
}
