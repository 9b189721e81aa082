/* The page: its files, and the reading of the fabric that it asks for again and again. */
#pragma once

#include "control/http/route.h"

/* Answers "/" and "/page/NAME". */
zf_http_handler zf_page_handle_file;

/*
 * Gives `fabric`, `node`, and under `topics` those that the page shows, each with its `rows` and
 * when they were `taken`, in seconds of the node's clock.
 */
zf_http_handler zf_page_handle_reading;
