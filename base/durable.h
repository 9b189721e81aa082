/* A new file's name is on the disk only once its directory is. */
#pragma once

/* Makes the name of a new file durable. Returns 0 or an errno. */
int zf_sync_directory_of(const char *path);
