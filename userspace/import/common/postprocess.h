/* SPDX-License-Identifier: MIT */
/* TFLite_Detection_PostProcess, the end of an SSD, which MNN has taken over. */
#ifndef TRIGA_IMPORT_POSTPROCESS_H
#define TRIGA_IMPORT_POSTPROCESS_H

#include "common/emit.h"

/**
 * struct postprocess - The op's options, under its own names.
 * @max_classes_per_detection: the outputs have this times @max_detections rows.
 * @detections_per_class: only for @use_regular_nms.
 * @num_classes: without the background, which the scores may have as their first.
 * @use_regular_nms: suppress within each class, not by each box's best score.
 * @scales: of y, x, height and width.
 */
struct postprocess {
	int32_t max_detections;
	int32_t max_classes_per_detection;
	int32_t detections_per_class;
	int32_t num_classes;
	bool use_regular_nms;
	float nms_score_threshold;
	float nms_iou_threshold;
	float scales[4];
};

/*
 * From float32 @encodings [1, N, 4 or more], @scores [1, N, classes] and @anchors [N, 4] to the
 * float32 @outputs: boxes [1, rows, 4], classes [1, rows], scores [1, rows] and the count [1].
 * Rows after the last detection are zeros. Failures go into the graph.
 */
void postprocess_emit(struct triga_graph *graph, const struct postprocess *options,
		      const struct triga_value *encodings, const struct triga_value *scores,
		      const struct triga_value *anchors, const struct triga_value *outputs[4]);

#endif
