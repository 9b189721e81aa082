#include "control/time/servo.h"

/* A small error goes at 500 ppm, and a large one in about four seconds, but never above 1 in 12. */
#define GENTLE_SLEW 500e-6
#define FASTEST_SLEW (1.0 / 12)
#define LARGE_SLEW_NS 4e9
#define SHORTEST_SLEW_NS 16e6

zf_picos zf_servo_read(const struct zf_servo *servo, zf_picos local)
{
    zf_picos span = local - servo->local;
    double done = zf_servo_is_set(servo) ? zf_picos_to_ns(span) / servo->duration : 0;

    return servo->time + zf_picos_scale(span, servo->rate) +
           zf_picos_from_ns(servo->correction * fmax(0, fmin(1, done)));
}

void zf_servo_steer(struct zf_servo *servo, const struct zf_filter *filter, zf_picos local)
{
    zf_picos goal = zf_filter_read(filter, local);
    zf_picos time = zf_servo_is_set(servo) ? zf_servo_read(servo, local) : goal;
    double error = zf_picos_to_ns(goal - time);
    double slew = fmax(GENTLE_SLEW, fmin(FASTEST_SLEW, fabs(error) / LARGE_SLEW_NS));

    *servo = (struct zf_servo){local, time, filter->rate, error,
                               fmax(SHORTEST_SLEW_NS, fabs(error) / slew)};
}
