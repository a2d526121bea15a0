/*
 * A client of the control protocol that is built from its XML alone. It clicks a control by name,
 * types a text and saves a picture. The protocol page says how to build it.
 *
 *     client SOCKET NAME TEXT PICTURE.png
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>
#include <wayland-client.h>

#include "agentcomp-control-v1.h"

static struct wl_display *display;
static struct agentcomp_agent_v1 *agent;
static const char *picture_path;
static int step_is_done;

static void die(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static void on_global(void *data, struct wl_registry *registry, uint32_t name, const char *interface,
                      uint32_t version) {
    if (strcmp(interface, agentcomp_agent_v1_interface.name) == 0)
        agent = wl_registry_bind(registry, name, &agentcomp_agent_v1_interface, 1);
}

static void save_picture(int fd) {
    int file = open(picture_path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    off_t offset = 0, size = lseek(fd, 0, SEEK_END);
    while (offset < size)
        if (sendfile(file, fd, &offset, size - offset) <= 0)
            die("cannot save the picture");
    close(file);
    close(fd);
}

/* One function for all of a step's events, since we only want a few of them. */
static int on_step_event(const void *data, void *step, uint32_t opcode, const struct wl_message *event,
                         union wl_argument *arguments) {
    if (strcmp(event->name, "acted") == 0)
        printf("clicked %s \"%s\" @%s\n", arguments[3].s, arguments[4].s, arguments[2].s);
    else if (strcmp(event->name, "picture") == 0)
        save_picture(arguments[0].h);
    else if (strcmp(event->name, "failed") == 0)
        die(arguments[1].s);
    else if (strcmp(event->name, "done") == 0)
        step_is_done = 1;
    return 0;
}

static struct agentcomp_step_v1 *begin_step(void) {
    struct agentcomp_step_v1 *step = agentcomp_agent_v1_create_step(agent);
    wl_proxy_add_dispatcher((struct wl_proxy *)step, on_step_event, NULL, NULL);
    return step;
}

static void finish_step(struct agentcomp_step_v1 *step) {
    for (step_is_done = 0; !step_is_done;)
        if (wl_display_dispatch(display) < 0)
            die("the session has gone");
    agentcomp_step_v1_destroy(step);
}

int main(int argc, char **argv) {
    static const struct wl_registry_listener registry_listener = {.global = on_global};
    if (argc != 5)
        die("usage: client SOCKET NAME TEXT PICTURE.png");
    picture_path = argv[4];

    if (!(display = wl_display_connect(argv[1])))
        die("cannot connect; `agentcomp state` names the socket");
    wl_registry_add_listener(wl_display_get_registry(display), &registry_listener, NULL);
    if (wl_display_roundtrip(display) < 0 || !agent)
        die("this is not a session's control socket");

    struct agentcomp_step_v1 *step = begin_step();
    agentcomp_step_v1_click(step, argv[2], AGENTCOMP_STEP_V1_BUTTON_LEFT, 1, "", AGENTCOMP_STEP_V1_STROKE_TAP, 0);
    finish_step(step);

    int text = memfd_create("text", 0);
    if (write(text, argv[3], strlen(argv[3])) < 0)
        die("cannot write the text");
    step = begin_step();
    agentcomp_step_v1_type_text(step, text);
    finish_step(step);

    step = begin_step();
    agentcomp_step_v1_add_picture(step, AGENTCOMP_STEP_V1_FORMAT_PNG, 0, "", "", "", 0, 0, 0);
    agentcomp_step_v1_look(step);
    finish_step(step);
    return 0;
}
