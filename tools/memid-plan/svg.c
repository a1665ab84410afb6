// SPDX-License-Identifier: MIT
/* Draws a layout: time across, address up, and a panel for each tier with the first lowest. */
#include <inttypes.h>
#include <string.h>

#include "../common/escape.h"
#include "sheet.h"

#define LEFT		130.0
#define PLOT_WIDTH	1000.0
#define MARGIN		40.0
#define ONE_PANEL	600.0
#define MANY_PANELS	260.0
#define TICKS		4
#define LETTER_WIDTH	7.0
#define LETTER_HEIGHT	13.0

/* Hues that stay apart for most kinds of colour vision. */
static const int hues[] = { 25, 205, 160, 325, 55, 260 };

/* The panel of @tier, whose @range of addresses goes up from @bottom. */
struct canvas {
	const struct sheet *sheet;
	FILE *file;
	int64_t start;
	uint64_t duration;
	struct memid_plan_tier tier;
	uint64_t range;
	double bottom;
	double height;
};

static double x_of(const struct canvas *canvas, int64_t time)
{
	uint64_t elapsed = (uint64_t)time - (uint64_t)canvas->start;

	return LEFT + PLOT_WIDTH * (double)elapsed / (double)canvas->duration;
}

static double y_of(const struct canvas *canvas, uint64_t offset)
{
	return canvas->bottom - canvas->height * (double)offset / (double)canvas->range;
}

static void draw_buffer(const struct canvas *canvas, size_t index, uint64_t offset, int hue)
{
	struct memid_plan_buffer buffer = sheet_buffer(canvas->sheet, index);
	const char *name = sheet_cell(canvas->sheet, canvas->sheet->buffer_rows[index], ID);
	double x = x_of(canvas, buffer.lower), width = x_of(canvas, buffer.upper) - x;
	double y = y_of(canvas, offset + buffer.size), height = y_of(canvas, offset) - y;
	FILE *file = canvas->file;

	fprintf(file, "<rect class='buffer' x='%.3f' y='%.3f' width='%.3f' height='%.3f' ", x, y,
		width, height);
	fprintf(file, "fill='hsl(%d,70%%,%zu%%)'%s><title>", hue, 58 + index * 7 % 25,
		width < 3 || height < 3 ? "" : " stroke='#333' stroke-width='.4'");
	print_xml_text(file, name);
	fprintf(file, ": %" PRIu64 " bytes at %" PRIu64 ", over [%" PRId64 ", %" PRId64 ")",
		buffer.size, offset, buffer.lower, buffer.upper);
	fputs("</title></rect>\n", file);

	if (height < LETTER_HEIGHT || width < LETTER_WIDTH * (double)(strlen(name) + 1))
		return;
	fprintf(file, "<text x='%.1f' y='%.1f' text-anchor='middle' pointer-events='none'>",
		x + width / 2, y + height / 2 + 4);
	print_xml_text(file, name);
	fputs("</text>\n", file);
}

static void draw_frame(const struct canvas *canvas)
{
	const struct memid_plan_tier *tier = &canvas->tier;
	double top = canvas->bottom - canvas->height;
	FILE *file = canvas->file;

	fprintf(file, "<path d='M%.0f %.0fV%.0fh%.0f' fill='none' stroke='#333'/>\n", LEFT, top,
		canvas->bottom, PLOT_WIDTH);
	fprintf(file, "<text x='%.0f' y='%.0f' font-weight='bold'>", LEFT, top - 8);
	if (tier->id == MEMID_PLAN_ANY)
		fputs("any memory", file);
	else
		fprintf(file, "id %u", tier->id);
	fprintf(file, ": peak %" PRIu64 " bytes", tier->peak);
	if (tier->capacity != MEMID_PLAN_UNLIMITED)
		fprintf(file, " of %" PRIu64, tier->capacity);
	fputs("</text>\n", file);

	for (uint64_t tick = 0; tick <= TICKS; tick++) {
		uint64_t offset =
			canvas->range / TICKS * tick + canvas->range % TICKS * tick / TICKS;
		uint64_t elapsed = canvas->duration / TICKS * tick +
				   canvas->duration % TICKS * tick / TICKS;
		int64_t time = (int64_t)((uint64_t)canvas->start + elapsed);

		fprintf(file, "<text x='%.0f' y='%.1f' text-anchor='end'>%" PRIu64 "</text>\n",
			LEFT - 6, y_of(canvas, offset) + 4, offset);
		fprintf(file, "<text x='%.1f' y='%.0f' text-anchor='middle'>%" PRId64 "</text>\n",
			x_of(canvas, time), canvas->bottom + 16, time);
	}
}

static void draw_barriers(const struct canvas *canvas)
{
	for (size_t i = 0; i < canvas->sheet->nr_barriers; i++) {
		const struct barrier *barrier = &canvas->sheet->barriers[i];

		fprintf(canvas->file, "<path class='barrier' d='M%.3f %.0fv%.0f' stroke='%s' ",
			x_of(canvas, barrier->time), canvas->bottom, -canvas->height,
			barrier->extra ? "#c00" : "#000");
		fprintf(canvas->file,
			"stroke-width='2' stroke-dasharray='6 3'><title>%s at %" PRId64,
			barrier->extra ? "extra barrier" : "barrier", barrier->time);
		fputs("</title></path>\n", canvas->file);
	}
}

static void draw_panel(const struct canvas *canvas, int hue)
{
	uint64_t offset;
	uint32_t id;

	fputs("<g class='tier'>\n", canvas->file);
	for (size_t i = 0; i < canvas->sheet->count; i++)
		if (!memid_plan_get_place(canvas->sheet->plan, i, &id, &offset) &&
		    id == canvas->tier.id)
			draw_buffer(canvas, i, offset, hue);
	draw_barriers(canvas);
	draw_frame(canvas);
	fputs("</g>\n", canvas->file);
}

static void find_times(struct canvas *canvas)
{
	const struct sheet *sheet = canvas->sheet;
	int64_t start = INT64_MAX, end = INT64_MIN;

	for (size_t i = 0; i < sheet->count + sheet->nr_barriers; i++) {
		struct memid_plan_buffer buffer;

		if (i < sheet->count) {
			buffer = sheet_buffer(sheet, i);
		} else {
			buffer.lower = sheet->barriers[i - sheet->count].time;
			buffer.upper = buffer.lower;
		}
		start = buffer.lower < start ? buffer.lower : start;
		end = buffer.upper > end ? buffer.upper : end;
	}
	canvas->start = start < end ? start : 0;
	canvas->duration = start < end ? (uint64_t)end - (uint64_t)start : 1;
}

/* The caller checks @file for errors. */
void sheet_draw(const struct sheet *sheet, FILE *file)
{
	struct canvas canvas = { .sheet = sheet, .file = file };
	size_t count = 0;
	double pitch;

	while (!memid_plan_get_tier(sheet->plan, count, &canvas.tier))
		count++;
	find_times(&canvas);
	canvas.height = count == 1 ? ONE_PANEL : MANY_PANELS;
	pitch = canvas.height + 1.5 * MARGIN;

	fputs("<?xml version='1.0' encoding='UTF-8'?>\n", file);
	fprintf(file, "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %.0f %.0f' %s>\n",
		LEFT + PLOT_WIDTH + 2 * MARGIN, pitch * (double)count + MARGIN / 2,
		"font-family='monospace' font-size='11'");
	fputs("<rect width='100%' height='100%' fill='#fff'/>\n", file);

	for (size_t i = 0; !memid_plan_get_tier(sheet->plan, i, &canvas.tier); i++) {
		canvas.range = canvas.tier.peak ?: 1;
		canvas.bottom = pitch * (double)(count - i) - MARGIN / 2;
		draw_panel(&canvas, hues[i % ARRAY_SIZE(hues)]);
	}
	fprintf(file, "<text x='%.0f' y='%.0f' text-anchor='middle'>time</text>\n</svg>\n",
		LEFT + PLOT_WIDTH / 2, pitch * (double)count + LETTER_HEIGHT);
}
