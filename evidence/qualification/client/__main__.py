from evidence.measurement.worker.channel import Channel
from evidence.qualification.client.jobs import ClientJob

channel = Channel()
while True:
    ClientJob(channel.receive()).run(channel.send, channel.receive)
